package awscreds

import (
	"crypto/sha1"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// services stands in for STS, IAM Identity Center, a container's endpoint and an instance. The
// key that it issues tells what was asked.
func services(w http.ResponseWriter, r *http.Request) {
	const rest = `"SecretAccessKey": "dummy", "Expiration": "2999-01-01T00:00:00Z", "Code": "Success"`
	switch r.URL.Path {
	case "", "/":
		_, signer, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
		signer, _, _ = strings.Cut(signer, "/")
		if r.FormValue("RoleArn") == "forbidden" {
			http.Error(w, "<Code>AccessDenied</Code><Message>hush</Message>", http.StatusForbidden)
			return
		}
		fmt.Fprintf(w, "<R><%[1]sResult><Credentials><AccessKeyId>%[2]s</AccessKeyId>"+
			"<SecretAccessKey>dummy</SecretAccessKey></Credentials></%[1]sResult></R>",
			r.FormValue("Action"),
			signer+r.FormValue("WebIdentityToken")+"+"+r.FormValue("RoleArn")+r.FormValue("ExternalId"))
	case "/token":
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), `"refreshToken":"first"`) {
			fmt.Fprint(w, `{"accessToken": "renewed", "refreshToken": "second", "expiresIn": 3600}`)
		}
	case "/federation/credentials":
		fmt.Fprintf(w, `{"roleCredentials": {"accessKeyId": "%s+%s", "secretAccessKey": "dummy"}}`,
			r.Header.Get("X-Amz-Sso_bearer_token"), r.FormValue("role_name"))
	case "/container":
		fmt.Fprintf(w, `{"AccessKeyId": "container+%s", %s}`, r.Header.Get("Authorization"), rest)
	case "/latest/api/token":
		w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "60")
		fmt.Fprint(w, "session")
	case "/latest/meta-data/iam/security-credentials/":
		fmt.Fprint(w, "role")
	case "/latest/meta-data/iam/security-credentials/role":
		fmt.Fprintf(w, `{"AccessKeyId": "instance", %s}`, rest)
	}
}

const config = `
[profile  keys] ; a comment
aws_access_key_id = loses
[profile role]
role_arn = outer
source_profile = inner
external_id = "-id"
[profile inner]
role_arn = inner
source_profile = keys
[profile self]
role_arn = own
source_profile = self
aws_access_key_id = self
aws_secret_access_key = dummy
[profile circle]
role_arn = r
source_profile = circle
[profile forbidden]
role_arn = forbidden
credential_source = Environment
[profile mfa]
role_arn = r
source_profile = keys
mfa_serial = 1
[profile process]
credential_process = echo '{"Version": 1, "AccessKeyId": "process", "SecretAccessKey": "dummy"}'
[profile broken]
credential_process = echo hush
[profile half]
aws_access_key_id = half
[profile roleless]
credential_source = Environment
[profile sso]
sso_session = work
sso_account_id = 1
sso_role_name = reader
[sso-session work]
sso_region = eu-west-1
[profile absent]
sso_start_url = https://example.com/start
sso_region = eu-west-1
sso_account_id = 1
sso_role_name = reader
`

func TestWhereCredentialsComeFrom(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(services))
	defer server.Close()
	home := t.TempDir()
	for name, content := range map[string]string{
		".aws/config":      config,
		".aws/credentials": "\ufeff[keys]\r\nAWS_ACCESS_KEY_ID=file # note\r\n\r\naws_secret_access_key: dummy\r\n",
		"token":            "jwt\n",
		fmt.Sprintf(".aws/sso/cache/%x.json", sha1.Sum([]byte("work"))): `{"refreshToken": "first"}`,
	} {
		file := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const keys = "AWS_ACCESS_KEY_ID=env,AWS_SECRET_ACCESS_KEY=dummy"
	token := filepath.Join(home, "token")
	for _, c := range []struct{ profile, vars, want, wantErr string }{
		{vars: keys + ",AWS_PROFILE=keys", want: "env"},
		{vars: "AWS_PROFILE=keys", want: "file"},
		{profile: "keys", vars: keys, want: "file"},
		{vars: "AWS_PROFILE=keys,AWS_ROLE_ARN=ci,AWS_WEB_IDENTITY_TOKEN_FILE=" + token, want: "jwt+ci"},
		{profile: "role", want: "file+inner+outer-id"},
		{profile: "self", want: "self+own"},
		{profile: "process", want: "process"},
		{profile: "sso", want: "renewed+reader"},
		{profile: "sso", want: "renewed+reader"},
		{
			vars: "AWS_CONTAINER_CREDENTIALS_FULL_URI=" + server.URL + "/container," +
				"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=" + token,
			want: "container+jwt",
		},
		{vars: "AWS_EC2_METADATA_DISABLED=false", want: "instance"},
		{wantErr: "found no AWS credentials"},
		{profile: "other", wantErr: `no AWS profile "other"`},
		{profile: "circle", wantErr: "leads back"},
		{profile: "forbidden", vars: keys, wantErr: "AccessDenied"},
		{profile: "half", wantErr: "or neither"},
		{profile: "roleless", vars: keys, wantErr: "needs a role_arn"},
		{profile: "mfa", wantErr: "MFA"},
		{profile: "broken", wantErr: "no valid JSON"},
		{profile: "absent", wantErr: "aws sso login"},
	} {
		if runtime.GOOS == "windows" && (c.profile == "process" || c.profile == "broken") {
			continue
		}
		vars := append([]string{
			"HOME=" + home, "AWS_ENDPOINT_URL=" + server.URL,
			"AWS_EC2_METADATA_DISABLED=true", "AWS_EC2_METADATA_SERVICE_ENDPOINT=" + server.URL,
		}, strings.Split(c.vars, ",")...)
		chain, err := Chain{Env: vars, Logins: server.Client(), Metadata: server.Client(), Region: "us-east-1"}.Load()
		if err != nil {
			t.Fatal(err)
		}
		got, err := chain.Retrieve(t.Context(), c.profile)
		message := fmt.Sprint(err)
		if got.AccessKeyID != c.want || !strings.Contains(message, c.wantErr) || strings.Contains(message, "hush") {
			t.Errorf("%+v: got %q, %v", c, got.AccessKeyID, err)
		}
	}
}

func loadConfig(t *testing.T, content string, client *http.Client) *Chain {
	t.Helper()
	file := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	vars := []string{"AWS_CONFIG_FILE=" + file, "AWS_EC2_METADATA_DISABLED=true"}
	chain, err := Chain{Env: vars, Logins: client, Metadata: client, Region: "us-east-1"}.Load()
	if err != nil {
		t.Fatal(err)
	}
	return chain
}

func TestTheDefaultProfile(t *testing.T) {
	for _, content := range []string{
		"[default]\nregion = right\n",
		"[profile default]\nregion = right\n[default]\nregion = wrong\n",
		"\ufeff; note\r\n[default] # note\r\n\tregion = right ; note\r\ns3 =\r\n  region = wrong\r\n",
	} {
		if got := loadConfig(t, content, nil).Setting("", "region"); got != "right" {
			t.Errorf("%q: got %q", content, got)
		}
	}
}

// onlyAt answers the requests for one host itself, and refuses all others.
type onlyAt string

func (host onlyAt) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	if r.URL.Host == string(host) {
		services(w, r)
	} else {
		w.WriteHeader(http.StatusForbidden)
	}
	return w.Result(), nil
}

func TestARoleIsAssumedAtItsProfilesEndpoint(t *testing.T) {
	const content = `
[profile role]
role_arn = r
source_profile = role
aws_access_key_id = id
aws_secret_access_key = dummy
services = own
[services own]
sts =
  endpoint_url = https://sts.example
`
	chain := loadConfig(t, content, &http.Client{Transport: onlyAt("sts.example")})
	if got, err := chain.Retrieve(t.Context(), "role"); got.AccessKeyID != "id+r" {
		t.Errorf("got %q, %v", got.AccessKeyID, err)
	}
}

func TestAContainersTokenStaysOffTheOpenNetwork(t *testing.T) {
	for scheme, want := range map[string]string{"https": "container+", "http": ""} {
		chain := loadConfig(t, "", &http.Client{Transport: onlyAt("other.example")})
		chain.Env = append(chain.Env, "AWS_CONTAINER_CREDENTIALS_FULL_URI="+scheme+"://other.example/container")
		if got, err := chain.Retrieve(t.Context(), ""); got.AccessKeyID != want {
			t.Errorf("%s: got %q, %v", scheme, got.AccessKeyID, err)
		}
	}
}
