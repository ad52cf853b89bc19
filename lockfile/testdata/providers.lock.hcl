# This file is maintained automatically by "terraform init".
# Manual edits may be lost in future updates.

provider "example.com/acme/bare" {
  version = "0.1.0-rc1"
}

provider "registry.terraform.io/hashicorp/a" {
  version     = "2.0.0"
  constraints = ">= 1.0.0, ~> 2.0"
  hashes = [
    "h1:e4Mqe03FUNVPJV68q2GfUmaBNcPEELwjod3UhTT/NwA=",
    "zh:680686c64ef98748c8eb69dc7e84c1a1719b42f70037e11407f993b60b1a7ad6",
  ]
}

provider "registry.terraform.io/hashicorp/b" {
  version = "2.0.0"
  hashes = [
    "h1:ct/07cP9t3IHesEBKuodGgwXa7kxDHx10cQB90rWMkE=",
  ]
}
