package requirements_test

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

func TestEveryFunctionOfTheRealToolsIsAvailable(t *testing.T) {
	t.Parallel()
	// The tools give these no value before planning.
	unknown := map[provider.Dialect]string{
		provider.Terraform: " plantimestamp bcrypt timestamp uuid ",
		provider.Tofu:      " plantimestamp ",
	}
	for dialect, unusable := range unknown {
		cmd := exec.CommandContext(t.Context(), realtools.Path(t, dialect.String()), "metadata", "functions", "-json")
		cmd.Env = realtools.Env(t.TempDir())
		output, err := cmd.Output()
		must(t, err)
		var listed struct {
			Signatures map[string]json.RawMessage `json:"function_signatures"`
		}
		must(t, json.Unmarshal(output, &listed))
		if len(listed.Signatures) == 0 {
			t.Fatalf("%s lists no functions", dialect)
		}
		for name := range listed.Signatures {
			// A call with wrong arguments fails, which "can" catches. One that is not available has no value.
			dir := files{"main.tf": calls(`can(` + name + `()) ? "./a" : "./a/"`), "a/x.tf": ""}.create(t)
			_, err := requirements.Load(t.Context(), dir, requirements.Options{Dialect: dialect})
			wantsError := strings.Contains(unusable, " "+strings.TrimPrefix(name, "core::")+" ")
			if wantsError != (err != nil) {
				t.Errorf("%s, %s: got %v", dialect, name, err)
			}
		}
	}
}
