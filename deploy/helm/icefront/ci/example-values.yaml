image:
  repository: registry.example.com/icefront

existingSecret: icefront

config: |
  env = "prod"

  [server]
  public_url = "https://catalog.example.com"

  [index]
  url = { file = "/run/secrets/icefront/index-url" }

  [upstream]
  uri = "https://lakekeeper.example.com/catalog"
  client_id = "icefront"
  client_secret = { file = "/run/secrets/icefront/upstream-secret" }
  token_uri = "https://login.example.com/oauth/token"

  [storage]
  readers = "sts"
  sts.role_arn = "arn:aws:iam::123456789012:role/lake-readers"
  sts.region = "eu-west-1"
