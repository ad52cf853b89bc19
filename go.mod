module github.com/tfdeps/tfdeps

// Importers inherit every version in this file, so each is as old as it can soundly be.
// Raise one only for a fix or a feature that tfdeps needs, and give the reason beside it.

go 1.26.0 // oras-go v2.7.0 requires it

require (
	github.com/ProtonMail/go-crypto v1.5.1 // refuses malformed signatures and keys
	github.com/apparentlymart/go-cidr v1.1.1 // checks the range of a host or subnet number
	github.com/aws/aws-sdk-go-v2 v1.25.0
	github.com/aws/aws-sdk-go-v2/credentials v1.17.0
	github.com/aws/aws-sdk-go-v2/feature/ec2/imds v1.15.0
	github.com/aws/smithy-go v1.20.0
	github.com/google/go-cmp v0.6.0 // for tests; HCL requires this version
	github.com/google/uuid v1.3.0
	github.com/hashicorp/go-version v1.8.0 // compiles no regular expression at the start
	github.com/hashicorp/hcl v1.0.0
	github.com/hashicorp/hcl/v2 v2.24.0 // the version in Terraform 1.15
	github.com/mattn/go-isatty v0.0.20 // in place of x/term, which x/net would hold at a recent version
	github.com/opencontainers/go-digest v1.0.0
	github.com/opencontainers/image-spec v1.1.1 // oras-go requires this version
	github.com/rogpeppe/go-internal v1.14.1 // has testscript.Main
	github.com/ulikunitz/xz v0.5.15 // CVE-2025-58058
	github.com/vbauerster/mpb/v8 v8.16.0 // older ones take 300 ms to remove two bars, or bring a runewidth that slows the start
	github.com/zclconf/go-cty v1.18.1 // contains and merge accept null values
	github.com/zclconf/go-cty-yaml v1.2.0 // yamldecode merges a list of mappings
	go.yaml.in/yaml/v3 v3.0.4
	golang.org/x/crypto v0.56.0 // security fixes in package ssh
	golang.org/x/mod v0.38.0 // x/text requires this version
	golang.org/x/net v0.57.0 // idna refuses a punycode label that stands for an ASCII one
	golang.org/x/oauth2 v0.27.0 // CVE-2025-22868
	golang.org/x/sync v0.24.0 // oras-go requires this version
	golang.org/x/sys v0.47.0 // x/crypto requires this version
	golang.org/x/text v0.41.0 // x/crypto requires this version
	oras.land/oras-go/v2 v2.7.0 // keeps a login from other hosts: GHSA-xc97-9f2f-9hrx, GHSA-mm27-wq9c-mxxr
	pgregory.net/rapid v1.1.0
)

require (
	cloud.google.com/go/compute/metadata v0.3.0 // indirect
	github.com/VividCortex/ewma v1.2.0 // indirect
	github.com/acarl005/stripansi v0.0.0-20180116102854-5a71ef0e047d // indirect
	github.com/agext/levenshtein v1.2.1 // indirect
	github.com/apparentlymart/go-textseg/v15 v15.0.0 // indirect
	github.com/clipperhouse/uax29/v2 v2.7.0 // indirect
	github.com/cloudflare/circl v1.6.3 // indirect
	github.com/mattn/go-runewidth v0.0.28 // indirect
	github.com/mitchellh/go-wordwrap v1.0.1 // indirect
	github.com/vbauerster/cupwriter v0.0.4 // indirect
	golang.org/x/tools v0.48.0 // indirect
)
