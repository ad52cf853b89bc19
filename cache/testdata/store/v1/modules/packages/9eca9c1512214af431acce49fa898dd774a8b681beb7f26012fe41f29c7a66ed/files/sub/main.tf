variable "example" {}
