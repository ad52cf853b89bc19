# This file is maintained automatically by "tfdeps lock -modules".
# Manual edits may be lost in future updates.

format_version = 1

module "files" {
  source = "https://example.com/files.zip"
  hash   = "h1:ct/07cP9t3IHesEBKuodGgwXa7kxDHx10cQB90rWMkE="
}

module "network.vpc" {
  source  = "example.com/acme/vpc/aws"
  version = "1.2.0"
  commit  = "0123456789abcdef0123456789abcdef01234567"
  hash    = "h1:e4Mqe03FUNVPJV68q2GfUmaBNcPEELwjod3UhTT/NwA="
}
