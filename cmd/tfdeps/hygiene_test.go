package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

const (
	secretToken = "token-s3cret"
	secretQuery = "query-s3cret"
	// hostile clears the screen, retitles the window and reverses what follows.
	hostile = "\x1b[2J\x1b]0;x\a\u009b\u202e"
)

// signURLs gives every file's URL a query, as a presigned one has.
func signURLs(next http.Handler) http.Handler {
	files := regexp.MustCompile(`(_url":\s*"[^"]+)"`)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := httptest.NewRecorder()
		next.ServeHTTP(reply, r)
		if location := reply.Header().Get("X-Terraform-Get"); location != "" {
			w.Header().Set("X-Terraform-Get", location+"?signature="+secretQuery)
		}
		w.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
		w.WriteHeader(reply.Code)
		body := reply.Body.Bytes()
		if registrytest.KindOf(r) == registrytest.KindPackage {
			body = files.ReplaceAll(body, []byte(`$1?signature=`+secretQuery+`"`))
		}
		_, _ = w.Write(body)
	})
}

// misbehave answers one kind of request with all that a server could throw back.
func misbehave(kind registrytest.Kind, how string) registrytest.Middleware {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			echo := hostile + r.URL.String() + r.Header.Get("Authorization")
			switch {
			case registrytest.KindOf(r) != kind:
				next.ServeHTTP(w, r)
			case how == "refuse":
				http.Error(w, fmt.Sprintf(`{"errors":[%q]}`, echo), http.StatusForbidden)
			case how == "garble":
				fmt.Fprint(w, echo)
			case how == "redirect":
				http.Redirect(w, r, "ftp://127.0.0.1/x?signature="+secretQuery, http.StatusFound)
			}
		})
	}
}

func TestNoSecretOrControlCharacterIsEverShown(t *testing.T) {
	type fault struct {
		kind registrytest.Kind
		how  string
	}
	faults := []fault{{}}
	for _, kind := range []registrytest.Kind{
		registrytest.KindVersions, registrytest.KindPackage,
		registrytest.KindSums, registrytest.KindSignature, registrytest.KindArchive,
		registrytest.KindModuleVersions, registrytest.KindModuleLocation, registrytest.KindModuleArchive,
	} {
		faults = append(faults, fault{kind, "refuse"}, fault{kind, "garble"}, fault{kind, "redirect"})
	}
	for _, f := range faults {
		t.Run(string(f.kind)+" "+f.how, func(t *testing.T) {
			t.Parallel()
			reg := registrytest.Start(t, registrytest.Options{Token: secretToken})
			reg.MustPublish(registrytest.Release{
				Addr:     "hashicorp/widget",
				Version:  "1.0.0",
				Warnings: []string{"deprecated" + hostile},
			})
			reg.MustPublishModule(registrytest.Module{
				Addr:    "acme/net/aws",
				Version: "1.0.0",
				Archive: registrytest.Archive{Files: map[string]string{"main.tf": `provider "widget" {}`}},
			})
			reg.Use(misbehave(f.kind, f.how))
			reg.Use(signURLs)
			commands := []string{"init -verbose", "init -json"}
			if f.kind == "" {
				commands = append(commands, "lock -modules -verbose", "mirror m -verbose", "config", "config -json",
					"audit -verbose", "outdated", "cache info -json")
			}
			home := t.TempDir()
			shown := runAll(t, reg, home, commands, f.kind == "")
			if f.kind == "" && !strings.Contains(shown, `deprecated\x1b[2J`) {
				t.Errorf("the registry's warning was not shown:\n%s", shown)
			}
			if strings.Contains(shown, "s3cret") || text.Block(shown) != shown {
				t.Errorf("the output has a secret or a control character:\n%q", shown)
			}
			checkNoSecretIsStored(t, home)
		})
	}
}

func runAll(t *testing.T, reg *registrytest.Registry, home string, commands []string, wantSuccess bool) (shown string) {
	t.Helper()
	for name, content := range map[string]string{
		"main.tf":  "module \"net\" {\n  source = \"acme/net/aws\"\n}\n",
		"cert.pem": string(reg.CertPEM()),
		"cli.tfrc": reg.CLIConfig(),
	} {
		if err := os.WriteFile(filepath.Join(home, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for _, args := range commands {
		cmd := exec.CommandContext(t.Context(), "tfdeps", strings.Fields(args)...)
		cmd.Dir = home
		cmd.Env = append(realtools.Env(home),
			"SSL_CERT_FILE="+filepath.Join(home, "cert.pem"),
			"TF_CLI_CONFIG_FILE=cli.tfrc",
			"TF_TOKEN_registry_terraform_io="+secretToken,
			"GORACE=atexit_sleep_ms=0",
		)
		out, err := cmd.CombinedOutput()
		if (err == nil) != wantSuccess {
			t.Fatalf("tfdeps %s: %v\n%q", args, err, out)
		}
		shown += string(out)
	}
	return shown
}

func checkNoSecretIsStored(t *testing.T, home string) {
	t.Helper()
	err := filepath.WalkDir(home, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		if bytes.Contains(data, []byte("s3cret")) {
			t.Errorf("%s holds a secret", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
