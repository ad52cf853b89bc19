package tfdeps_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/modules/gcs"
	"github.com/tfdeps/tfdeps/modules/s3"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
	"github.com/tfdeps/tfdeps/verify"
)

func TestErrorCode(t *testing.T) {
	for want, errs := range map[string][]error{
		"checksum_mismatch": {&provider.ChecksumError{}, &modules.ChecksumError{}},
		"version_conflict":  {&provider.ConflictError{}, &modules.ConflictError{}},
		"lock_read_only":    {&install.LockChangeError{}, modules.ErrReadOnly},
		"policy":            {&verify.PolicyError{}, &provider.AgeError{}},
		"limit":             {provider.ErrLimit},
		"untrusted":         {provider.ErrUntrusted},
		"offline":           {provider.ErrOffline, errors.Join(provider.ErrNotFound, provider.ErrOffline)},
		"unauthorized":      {provider.ErrUnauthorized, &provider.StatusError{Status: http.StatusForbidden}},
		"not_found":         {provider.ErrNotFound, &provider.StatusError{Status: http.StatusNotFound}},
		"interrupted":       {context.Canceled},
		"error":             {context.DeadlineExceeded, &provider.StatusError{Status: http.StatusBadGateway}},
	} {
		for _, err := range errs {
			if got := tfdeps.ErrorCode(errors.Join(err)); got != want {
				t.Errorf("%T has the code %q, want %q", err, got, want)
			}
		}
	}
	if got := tfdeps.ErrorCode(nil); got != "" {
		t.Errorf("nil has the code %q", got)
	}
}

func TestAModuleConflictIsStillNotFound(t *testing.T) {
	d := newDemo()
	defer d.close()
	d.write("next/main.tf", callsNet("~> 9.0"))
	_, err := d.client.Get(t.Context(), "next", tfdeps.GetOptions{})
	var conflict *modules.ConflictError
	if !errors.Is(err, provider.ErrNotFound) || !errors.As(err, &conflict) ||
		!strings.HasSuffix(conflict.Source, "acme/net/aws") {
		t.Errorf("got %v and %+v", err, conflict)
	}
}

func TestEveryPathGivesItsHTTPStatus(t *testing.T) {
	calls := func(source string) string { return fmt.Sprintf(`module "m" { source = %q }`, source) }
	const ociMirror = `oci_mirror {
  repository_template = "oci.example.com/${namespace}/${type}"
  include = ["*/*"]
}`
	widget := widgetConfig("1.4.0")
	for name, c := range map[string]struct {
		config, method string
		kind           registrytest.Kind // If it is empty, every request fails.
		isIncomplete   bool              // A 404 here is a broken release.
	}{
		"discovery":       {config: widget, kind: registrytest.KindDiscovery},
		"versions":        {config: widget, kind: registrytest.KindVersions},
		"package":         {config: widget, kind: registrytest.KindPackage},
		"sums":            {config: widget, kind: registrytest.KindSums, isIncomplete: true},
		"signature":       {config: widget, kind: registrytest.KindSignature, isIncomplete: true},
		"archive":         {config: widget, kind: registrytest.KindArchive, isIncomplete: true},
		"network mirror":  {config: widget, method: `network_mirror { url = "https://mirror.example.com/" }`},
		"OCI mirror":      {config: widget, method: ociMirror},
		"module versions": {config: callsNet("1.0.0"), kind: registrytest.KindModuleVersions},
		"module location": {config: callsNet("1.0.0"), kind: registrytest.KindModuleLocation},
		"module archive":  {config: callsNet("1.0.0"), kind: registrytest.KindModuleArchive},
		"module by URL":   {config: calls("https://files.example.com/m.zip")},
		"module pointer":  {config: calls("https://files.example.com/m")},
		"module in OCI":   {config: calls("oci://oci.example.com/m")},
		"module in S3":    {config: calls("s3::https://b.s3.eu-west-1.amazonaws.com/m.zip")},
		"folder in S3":    {config: calls("s3::https://b.s3.eu-west-1.amazonaws.com/m")},
		"module in GCS":   {config: calls("gcs::https://www.googleapis.com/storage/v1/b/m.zip")},
	} {
		for _, status := range []int{http.StatusForbidden, http.StatusNotFound, http.StatusTeapot} {
			t.Run(fmt.Sprint(name, "/", status), func(t *testing.T) {
				d := newDemo()
				defer d.close()
				d.registry.Inject(registrytest.Fault{Kind: c.kind, Status: status})
				d.write("root/main.tf", c.config)
				if c.method != "" {
					d.write("cli.tfrc", "provider_installation {\n"+c.method+"\n}\n")
					d.opts.Env = []string{"TF_CLI_CONFIG_FILE=" + d.path("cli.tfrc")}
				}
				if strings.Contains(c.method+c.config, "oci") {
					d.opts.Dialect = provider.Tofu
				}
				keys := []string{
					"AWS_ACCESS_KEY_ID=a", "AWS_SECRET_ACCESS_KEY=b", "AWS_EC2_METADATA_DISABLED=true",
					"GOOGLE_OAUTH_ACCESS_TOKEN=c",
				}
				d.opts.Fetchers = map[string]modules.Fetcher{
					"s3":  s3.New(s3.Options{Env: keys, HTTPClient: d.registry.Client()}),
					"gcs": gcs.New(gcs.Options{Env: keys, HTTPClient: d.registry.Client()}),
				}
				client, err := tfdeps.New(d.opts)
				orPanic(err)

				_, err = client.Init(t.Context(), "root", tfdeps.InitOptions{})
				var reply *provider.StatusError
				if !errors.As(err, &reply) || reply.Status != status || reply.URL == "" {
					t.Errorf("got %+v from: %v", reply, err)
				}
				if c.isIncomplete && errors.Is(err, provider.ErrNotFound) {
					t.Errorf("a broken release passes for one that does not exist: %v", err)
				}
			})
		}
	}
}

func TestAJobGivesThePlaceOfAFaultInEitherLock(t *testing.T) {
	for _, name := range []string{lockfile.Name, lockfile.ModulesName} {
		d := newDemo()
		defer d.close()
		d.write("envs/prod/"+name, "# ours\n\n<<<<<<< HEAD\n")
		_, initErr := d.client.Init(t.Context(), "envs/prod", tfdeps.InitOptions{})
		_, lockErr := d.client.LockAll(t.Context(), []string{"envs/..."}, tfdeps.LockOptions{})
		_, diffErr := d.client.Diff(t.Context(), d.path("envs/dev"), d.path("envs/prod"), tfdeps.DiffOptions{})
		for _, err := range []error{initErr, lockErr, diffErr} {
			var fault *lockfile.Error
			if !errors.As(err, &fault) || !strings.HasSuffix(fault.File, name) || fault.Line != 3 {
				t.Errorf("got %+v from %v, want %s:3", fault, err, name)
			}
		}
	}
}

func TestAModuleMirrorGivesItsHTTPStatus(t *testing.T) {
	s := newSite(t)
	s.opts.Env = []string{"TFDEPS_MODULE_MIRROR=https://mirror.example.com/"}
	s.registry.Inject(registrytest.Fault{Status: http.StatusForbidden})
	_, err := s.net("", "")
	var reply *provider.StatusError
	if !errors.As(err, &reply) || reply.Status != http.StatusForbidden {
		t.Errorf("got %+v from: %v", reply, err)
	}
}
