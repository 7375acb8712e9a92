"""What the tests stand on: servers, clients, engines and data."""
