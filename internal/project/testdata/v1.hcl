format_version = 1
dialect        = "tofu"
platforms      = ["linux_amd64", "darwin_arm64", "linux_amd64"]

policy {
  allow               = ["Acme/*", "example.com/*/*"]
  min_tier            = "self-signed"
  allow_unsigned      = false
  allow_dev_overrides = false

  pin "acme/*" {
    fingerprints = ["0123 4567 89ab cdef 0123  4567 89AB CDEF 0123 4567"]
  }
}
