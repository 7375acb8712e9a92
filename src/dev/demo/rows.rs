//! Fills the demo's tables with a week of orders, under operations that give them a lineage.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde_json::json;

use super::tables::{BY_COUNTRY, CUSTOMERS, DAILY, ORDERS, RATES};
use super::user::User;

/// The workspace that shares its tax rates, and the schema in which the shop receives them.
pub const PARTNER: &str = "partner";
/// Each country, and its rate of sales tax.
pub const TAX_RATES: [(&str, f64); 4] = [("DE", 0.19), ("FR", 0.2), ("JP", 0.1), ("NZ", 0.15)];
pub const CRM: &[&str] = &["connection/crm"];
pub const RECEIPTS: &[&str] = &["main", "shop", "receipts"];

const CUSTOMER_COUNT: i32 = 40;
const ORDERS_BY_DAY: [i32; 7] = [120, 95, 180, 60, 240, 150, 205];

fn country_and_tax_rate(customer: i32) -> (&'static str, f64) {
    TAX_RATES[customer.unsigned_abs() as usize % TAX_RATES.len()]
}

/// Has the engineer load customers and orders, and the analyst sum them, all through `engine`.
pub async fn fill_tables(engineer: &User, analyst: &User, engine: &User) -> Result<()> {
    let customers: Vec<_> = (0..CUSTOMER_COUNT)
        .map(|id| {
            json!([
                id,
                country_and_tax_rate(id).0,
                format!("customer{id}@example.com")
            ])
        })
        .collect();
    engineer
        .run_operation(engine, "import-customers", &[CRM], &CUSTOMERS, &customers)
        .await?;

    let mut next_id = 0;
    let mut gross_by_country = BTreeMap::<_, f64>::new();
    for (day, count) in (1..).zip(ORDERS_BY_DAY) {
        let mut orders = Vec::new();
        let mut revenue = 0.0;
        for id in next_id..next_id + count {
            let customer = id * 7 % CUSTOMER_COUNT;
            let total = f64::from(20 + id * 37 % 380) / 4.0;
            let (country, tax_rate) = country_and_tax_rate(customer);
            orders.push(json!([id, customer, day, total]));
            revenue += total;
            *gross_by_country.entry(country).or_default() += total * (1.0 + tax_rate);
        }
        next_id += count;

        let load = format!("load-orders:day-{day}");
        engineer
            .run_operation(engine, &load, &[CRM, RECEIPTS], &ORDERS, &orders)
            .await?;
        let sum = format!("sum-revenue:day-{day}");
        let row = json!([day, revenue]);
        analyst
            .run_operation(engine, &sum, &[&ORDERS.path], &DAILY, &[row])
            .await?;
    }

    // This order has no customer and a negative total, so the rules refuse it.
    let refund = json!([next_id, null, 8, -19.5]);
    let appended = engineer.append(&ORDERS, &[refund]).await;
    ensure!(appended.is_err(), "the expectations let a bad order in");

    let rows: Vec<_> = gross_by_country.iter().map(|row| json!(row)).collect();
    let shared_rates = ["main", PARTNER, RATES.name()];
    let inputs: [&[&str]; 3] = [&ORDERS.path, &CUSTOMERS.path, &shared_rates];
    analyst
        .run_operation(engine, "sum-by-country", &inputs, &BY_COUNTRY, &rows)
        .await
}
