package funcs

import (
	"errors"
	"os/exec"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/tfdeps/tfdeps/internal/hclx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/realtools"
)

// truths are expressions that are true in both real tools.
var truths = []string{
	`alltrue([]) && alltrue([true, "true"]) && !alltrue([true, null])`,
	`!anytrue([]) && anytrue([false, true])`,
	`base64decode(base64encode("é")) == "é" && !can(base64decode("/w=="))`,
	`basename("a/b.tf") == "b.tf" && dirname("a/b.tf") == "a"`,
	`coalesce(null, "", "a") == "a" && coalesce(1, "a") == "1" && !can(coalesce(""))`,
	`startswith("ab", "a") && endswith("ab", "b") && !strcontains("ab", "c")`,
	`format("%s-%03d-%[1]s", "a", 7) == "a-007-a" && format("%v", null) == "null"`,
	`join(",", formatlist("%s%s", ["a", "b"], "c")) == "ac,bc"`,
	`indent(2, "a\nb") == "a\n  b"`,
	`index(["a", "b"], "b") == 1 && !can(index(["a"], "c"))`,
	`jsondecode("{\"a\":[1]}").a[0] == 1`,
	`length("é!") == 2 && length({a = 1}) == 1 && length(toset([1, 1])) == 1`,
	`lookup({a = 1}, "a") == 1 && lookup({a = 1}, "b", null) == null && !can(lookup({}, "a"))`,
	`lookup(tomap({a = "x"}), "b", 1) == "1"`,
	`md5("a") == "0cc175b9c0f1b6a831c399e269772661" && substr(sha1("a"), 0, 6) == "86f7e4"`,
	`substr(sha256("a"), 0, 6) == "ca9781" && substr(sha512("a"), 0, 6) == "1f40fc"`,
	`substr(base64sha256("a"), 0, 6) == "ypeBEs" && substr(base64sha512("a"), 0, 6) == "H0D8kt"`,
	`join(",", matchkeys(["a", "b", "c"], [1, 2, 1], ["1"])) == "a,c" && length(matchkeys([], [], [])) == 0`,
	`length(matchkeys(["a"], ["x"], [])) == 0 && !can(matchkeys(["a"], [], []))`,
	`jsonencode(transpose({b = ["x"], a = ["x", 1]})) == jsonencode({1 = ["a"], x = ["a", "b"]})`,
	`length(transpose({})) == 0 && !can(transpose({a = [null]})) && !can(transpose({a = null}))`,
	`one([]) == null && one(["a"]) == "a" && !can(one([1, 2]))`,
	`replace("a/b", "/", "-") == "a-b" && replace("v1.2", "/^v(.)/", "$1$1") == "11.2"`,
	`length(regexall("a", "aba")) == 2 && length(distinct([1, 1, 2])) == 2`,
	`length(setproduct([1, 2], ["a", "b"])) == 4 && split(",", "a,b")[1] == "b"`,
	`sum([1, "2"]) == 3 && !can(sum([]))`,
	`try({}.a, "b") == "b" && urlencode("a b/") == "a+b%2F"`,
	`reverse([1, 2])[0] == 2 && strrev("ab") == "ba" && max([1, 2]...) == 2`,
}

func evaluate(t *testing.T, src string) (cty.Value, error) {
	t.Helper()
	expr, err := hclx.ParseExpression("f", 1, src)
	if err != nil {
		t.Fatal(err)
	}
	var budget hclx.Budget
	functions := map[string]function.Function{}
	for name := range table {
		functions[name], _ = Pure(name, &budget)
	}
	return budget.Value(expr, &hcl.EvalContext{Functions: functions})
}

func TestFunctions(t *testing.T) {
	for _, src := range truths {
		if got, err := evaluate(t, src); err != nil || !got.RawEquals(cty.True) {
			t.Errorf("%s: got %#v, %v", src, got, err)
		}
	}
}

func TestRealToolsAgree(t *testing.T) {
	for _, tool := range []string{"terraform", "tofu"} {
		cmd := exec.CommandContext(t.Context(), realtools.Path(t, tool), "console")
		cmd.Dir = t.TempDir()
		cmd.Env, cmd.Stdin = realtools.Env(cmd.Dir), strings.NewReader("["+strings.Join(truths, ", ")+"]\n")
		if output, err := cmd.CombinedOutput(); err != nil || strings.Count(string(output), "true,") != len(truths) {
			t.Errorf("%s: %v\n%s", tool, err, output)
		}
	}
}

func TestAmplifiersAreRefused(t *testing.T) {
	const long = `format("%100000s", "")`
	for _, src := range []string{
		`format("%99999999999s", "")`,
		`try(format("%.99999999999f", 1), "")`,
		`formatlist("%999999s", range(1000))`,
		`indent(1e15, "\n")`,
		`join(format("%9999999s", ""), range(1000))`,
		`replace(` + long + `, " ", ` + long + `)`,
		`replace(` + long + `, "/ /", ` + long + `)`,
		`setproduct(range(1000), range(1000), range(1000))`,
		`split("", format("%9999999s", ""))`,
		`jsondecode(replace(` + long + `, " ", "["))`,
	} {
		if _, err := evaluate(t, src); !errors.Is(err, limits.ErrExceeded) {
			t.Errorf("%s: got %v", src, err)
		}
	}
}
