//! The tables of the demo's shop.

use icefront_core::catalog::ObjectPath;

pub struct Table {
    /// Its catalog, schema and name.
    pub path: [&'static str; 3],
    pub comment: &'static str,
    /// Only the first is required.
    pub columns: &'static [Column],
}

pub struct Column {
    pub name: &'static str,
    pub data_type: &'static str,
    pub comment: &'static str,
}

impl Table {
    /// The names of its catalog and schema.
    pub fn schema(&self) -> &[&'static str] {
        &self.path[..2]
    }

    pub fn name(&self) -> &'static str {
        self.path[2]
    }
}

const fn column(name: &'static str, data_type: &'static str, comment: &'static str) -> Column {
    Column {
        name,
        data_type,
        comment,
    }
}

pub const CUSTOMERS: Table = Table {
    path: ["main", "shop", "customers"],
    comment: "Everyone who has an account",
    columns: &[
        column("id", "long", "The CRM's key"),
        column("country", "string", "ISO 3166"),
        column("email", "string", "Where receipts go"),
    ],
};

pub const ORDERS: Table = Table {
    path: ["main", "shop", "orders"],
    comment: "One row for each paid order, loaded every night",
    columns: &[
        column("id", "long", "The order's number"),
        column("customer_id", "long", "See customers.id"),
        column("day", "long", "Days since the shop opened"),
        column("total", "double", "In euros, before tax"),
    ],
};

pub const OLD_ORDERS: Table = Table {
    path: ["main", "shop", "orders_backup"],
    comment: "A copy that was not needed",
    columns: &[column("id", "long", "The order's number")],
};

pub const DAILY: Table = Table {
    path: ["main", "reports", "daily_revenue"],
    comment: "Orders summed by day",
    columns: &[
        column("day", "long", "Days since the shop opened"),
        column("revenue", "double", "In euros"),
    ],
};

pub const BY_COUNTRY: Table = Table {
    path: ["main", "reports", "revenue_by_country"],
    comment: "Orders summed by country",
    columns: &[
        column("country", "string", "ISO 3166"),
        column("gross", "double", "In euros, with tax"),
    ],
};

pub const RATES: Table = Table {
    path: ["main", "default", "tax_rates"],
    comment: "Sales tax by country",
    columns: &[
        column("country", "string", "ISO 3166"),
        column("rate", "double", "A fraction of the price"),
    ],
};

pub fn path(names: &[&str]) -> ObjectPath {
    ObjectPath(names.iter().map(|name| (*name).to_owned()).collect())
}
