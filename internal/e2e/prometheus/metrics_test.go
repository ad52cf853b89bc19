// Package prometheus reads the metrics of "tfdeps serve" with Prometheus's own parser.
// It is a module of its own, so that importers of tfdeps do not inherit that library.
package prometheus

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startServer returns the URL of a server whose only source is an empty folder.
func startServer(t *testing.T) string {
	home := t.TempDir()
	program := filepath.Join(home, "tfdeps")
	build := exec.CommandContext(t.Context(), "go", "build", "-C", "../../..", "-o", program, "./cmd/tfdeps")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	config := filepath.Join(home, "config.tfrc")
	methods := fmt.Sprintf("provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", t.TempDir())
	check(t, os.WriteFile(config, []byte(methods), 0o600))

	cmd := exec.CommandContext(t.Context(), program, "serve", "-json", "-listen=127.0.0.1:0", "-max-size=1GB", "mirror")
	cmd.Dir, cmd.Env = home, []string{"HOME=" + home, "TF_CLI_CONFIG_FILE=" + config}
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // The test's context has killed it by then.
	var started struct{ URL string }
	check(t, json.NewDecoder(stdout).Decode(&started))
	return started.URL
}

func TestPrometheusReadsTheMetrics(t *testing.T) {
	url := startServer(t)
	lookup, err := http.Get(url + "registry.terraform.io/acme/widget/index.json")
	check(t, err)
	check(t, lookup.Body.Close())

	reply, err := http.Get(url + "metrics")
	check(t, err)
	defer reply.Body.Close()
	if format := expfmt.ResponseFormat(reply.Header); format.FormatType() != expfmt.TypeTextPlain {
		t.Errorf("the format is %q", format)
	}
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(reply.Body)
	check(t, err)
	for name, family := range families {
		isCounter := family.GetType().String() == "COUNTER"
		if family.GetHelp() == "" || isCounter != strings.HasSuffix(name, "_total") {
			t.Errorf("%s is a %s with the help %q", name, family.GetType(), family.GetHelp())
		}
	}

	var requests float64
	for _, series := range families["tfdeps_serve_requests_total"].GetMetric() {
		requests += series.GetCounter().GetValue()
	}
	var lookups uint64
	for _, series := range families["tfdeps_serve_upstream_duration_seconds"].GetMetric() {
		var below uint64
		for _, bucket := range series.GetHistogram().GetBucket() {
			if bucket.GetCumulativeCount() < below {
				t.Errorf("the buckets are not cumulative: %v", series)
			}
			below = bucket.GetCumulativeCount()
		}
		lookups += below
	}
	if requests != 1 || lookups != 1 {
		t.Errorf("there were %v requests and %d lookups, want one of each", requests, lookups)
	}
}
