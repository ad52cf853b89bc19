terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = ">= 6.2" }
  }
}

resource "random_id" "suffix" {
  byte_length = 4
}
