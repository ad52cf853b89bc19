module github.com/tfdeps/tfdeps/internal/e2e/formats

go 1.26.0

require (
	github.com/ProtonMail/go-crypto v1.5.1 // indirect
	github.com/cloudflare/circl v1.6.3 // indirect
	github.com/xeipuuv/gojsonpointer v0.0.0-20180127040702-4e3ac2762d5f // indirect
	github.com/xeipuuv/gojsonreference v0.0.0-20180127040603-bd5ef7bd5415 // indirect
	golang.org/x/crypto v0.56.0 // indirect
	golang.org/x/mod v0.38.0 // indirect
	golang.org/x/net v0.57.0 // indirect
	golang.org/x/sys v0.47.0 // indirect
	golang.org/x/text v0.41.0 // indirect
)

require (
	github.com/CycloneDX/cyclonedx-go v0.12.0
	github.com/owenrumney/go-sarif/v3 v3.3.1
	github.com/tfdeps/tfdeps v0.0.0
	github.com/xeipuuv/gojsonschema v1.2.0
)

replace github.com/tfdeps/tfdeps => ../../..
