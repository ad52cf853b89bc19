package funcs

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"os/exec"
	"slices"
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
	`format("%s-%d", "1e99999999", "7") == "1e99999999-7" && {"1e99999999" = 1}["1e99999999"] == 1`,
	`coalesce("1e99999999", "") == one(toset(["1e99999999"])) && contains(concat(["1e99999999"], []), "1e99999999")`,
	`tolist([1, "a"])[0] == "1" && tomap({a = 1, b = "x"}).a == "1" && length(toset([1, "1", null])) == 2`,
	`tolist(null) == null && tonumber(null) == null && tonumber("1e3") == 1000 && length(tolist([null, null])) == 2`,
	`!can(tolist([1, []])) && !can(tonumber("a")) && length(tomap({})) == 0 && length(toset([])) == 0`,
	`join("", distinct(["b", "a", "b", 1])) == "ba1" && length(distinct([])) == 0`,
	`length(setunion([1], ["1", "2"], [])) == 2 && length(setproduct(toset([1, 2]), ["a"])) == 2`,
	`replace("aéb", "/x*/", "-") == "-a-é-b-" && length(regexall("", "")) == 1 && regex("\\Qa", "a") == "a"`,
	`csvdecode("a,b\n1,2")[0].b == "2" && length(range(1, 10, 2)) == 5 && parseint("ff", 16) == 255`,
	`reverse([1, 2])[0] == 2 && strrev("ab") == "ba" && max([1, 2]...) == 2`,
	`timecmp("2020-01-01T01:00:00+01:00", "2020-01-01T00:00:00Z") == 0 && !can(timecmp("2020-01-01", ""))`,
	`timecmp("2019-01-01T00:00:00Z", "2020-01-01T00:00:00Z") == -1`,
	`cidrhost("10.0.0.0/8", 258) == "10.0.1.2" && cidrhost("010.0.0.0/24", -1) == "10.0.0.255"`,
	`cidrhost("fd00::/64", 34) == "fd00::22" && !can(cidrhost("10.0.0.0/30", 4)) && !can(cidrhost("::/0", 1.5))`,
	`cidrnetmask("172.16.0.0/12") == "255.240.0.0" && !can(cidrnetmask("::/8")) && !can(cidrnetmask("a"))`,
	`cidrsubnet("10.1.2.0/24", 4, 15) == "10.1.2.240/28" && !can(cidrsubnet("10.1.2.0/24", 4, 16))`,
	`cidrsubnet("fd00:00a0::/56", 16, 162) == "fd00:a0:0:0:a200::/72" && !can(cidrsubnet("10.0.0.0/30", 3, 0))`,
	`join(" ", cidrsubnets("10.1.0.0/16", 4, 8, 4)) == "10.1.0.0/20 10.1.16.0/24 10.1.32.0/20"`,
	`length(cidrsubnets("10.0.0.0/8")) == 0 && !can(cidrsubnets("10.0.0.0/8", 1, 1, 1))`,
	`cidrsubnets("fd00::/56", 16, 16)[1] == "fd00::100:0:0:0/72" && !can(cidrsubnets("10.0.0.0/8", 0))`,
	`base64gzip("test") == "H4sIAAAAAAAA/ypJLS4BAAAA//8BAAD//wx+f9gEAAAA"`,
	`textencodebase64("é", "UTF-16LE") == "6QA=" && textdecodebase64("6Q==", "latin1") == "é"`,
	`!can(textencodebase64("é", "US-ASCII")) && !can(textdecodebase64("/w==", "UTF-8"))`,
	`uuidv5("dns", "example.com") == "cfbff0d1-9375-5685-968c-48ce8b15ae17" && !can(uuidv5("x", ""))`,
	`yamldecode("a: &x [1, b]\nc: *x").c[1] == "b" && yamlencode({a = [1]}) == "\"a\":\n- 1\n"`,
	`!can(yamldecode("a: [")) && ephemeralasnull("a") == "a" && !can(rsadecrypt("", ""))`,
}

// tofuTruths use functions that terraform lacks.
var tofuTruths = []string{
	`base64gunzip(base64gzip("é")) == "é" && !can(base64gunzip("YQ=="))`,
	`cidrcontains("10.0.0.0/8", "10.1.1.1") && !cidrcontains("10.0.0.0/8", "10.0.0.0/7")`,
	`cidrcontains("fd00::/8", "fd01::1") && !can(cidrcontains("10.0.0.0/8", "::1"))`,
}

// decryption returns a truth about rsadecrypt, with a fresh key.
func decryption(t *testing.T) string {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	if err != nil {
		t.Fatal(err)
	}
	secret, err := rsa.EncryptPKCS1v15(rand.Reader, &key.PublicKey, []byte("a")) //nolint:staticcheck // as rsadecrypt
	if err != nil {
		t.Fatal(err)
	}
	private := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	return fmt.Sprintf(`rsadecrypt(%q, %q) == "a"`, base64.StdEncoding.EncodeToString(secret), private)
}

func TestPackedInputIsChargedAtItsFullSize(t *testing.T) {
	aliases := "a0: &a0 [x, x]\n"
	for i := range 60 {
		aliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	var member bytes.Buffer
	w := gzip.NewWriter(&member)
	if _, err := w.Write(make([]byte, 1<<20)); err != nil || w.Close() != nil {
		t.Fatal("cannot compress", err)
	}
	for _, src := range []string{
		fmt.Sprintf("yamldecode(%q)", aliases),
		fmt.Sprintf("yamldecode(%q)", aliases+"b: ["),
		`yamldecode("&a [*a]")`,
		fmt.Sprintf("base64gunzip(%q)", base64.StdEncoding.EncodeToString(bytes.Repeat(member.Bytes(), 200))),
	} {
		if _, err := evaluate(t, src); !errors.Is(err, limits.ErrExceeded) {
			t.Errorf("%.40s: got %v", src, err)
		}
	}
}

func evaluate(t *testing.T, src string) (cty.Value, error) {
	t.Helper()
	expr, err := hclx.ParseExpression("f", 1, src)
	if err != nil {
		t.Fatal(err)
	}
	var budget hclx.Budget
	functions := map[string]function.Function{}
	for name, f := range table {
		functions[name] = Metered(name, f, &budget)
	}
	return budget.Value(expr, &hcl.EvalContext{Functions: functions})
}

func TestFunctions(t *testing.T) {
	for _, src := range slices.Concat(truths, tofuTruths, []string{decryption(t)}) {
		if got, err := evaluate(t, src); err != nil || !got.RawEquals(cty.True) {
			t.Errorf("%s: got %#v, %v", src, got, err)
		}
	}
}

func TestRealToolsAgree(t *testing.T) {
	for tool, own := range map[string][]string{"terraform": nil, "tofu": tofuTruths} {
		truths := slices.Concat(truths, own, []string{decryption(t)})
		cmd := exec.CommandContext(t.Context(), realtools.Path(t, tool), "console")
		cmd.Dir = t.TempDir()
		cmd.Env, cmd.Stdin = realtools.Env(cmd.Dir), strings.NewReader("["+strings.Join(truths, ", ")+"]\n")
		if output, err := cmd.CombinedOutput(); err != nil || strings.Count(string(output), "true,") != len(truths) {
			t.Errorf("%s: %v\n%s", tool, err, output)
		}
	}
}

func TestAmplifiersAreRefused(t *testing.T) {
	const (
		long    = `format("%100000s", "")`
		tuple   = `[for c in split("", format("%030000d", 1)) : c]`
		crowded = `flatten([for i in range(20) : range(1e15 + i * 1000, 1e15 + i * 1000 + 1000)])`
		alike   = `range(1e15, 1e15 + 200)`
	)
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
		`jsondecode(replace(` + long + `, " ", "[\"]\","))`,
		`format("%f", "1e99999999")`,
		`format("%s%[1]d", "1e99999999")`,
		`formatlist("%g", ["1e-9999999"])`,
		`{ a = "./m" }[1e99999999]`,
		`[1]["1e99999999"]`,
		`[1][lower("1e99999999")]`,
		`[{ a = 1 }][*][1e-9999999]`,
		`"1e99999999" % 7`,
		`-"1e99999999"`,
		`1e-999999 == 2e-999999`,
		`ceil("1e99999999")`,
		`max(["1e99999999"]...)`,
		`sum(["1e99999999", 1])`,
		`tonumber(replace(format("%3000000s", ""), " ", "1"))`,
		`parseint(replace(format("%3000000s", ""), " ", "z"), 62)`,
		`tostring(jsondecode("1e99999999"))`,
		`tolist(concat([1], ` + tuple + `))`,
		`true ? ` + tuple + ` : []`,
		`coalesce(` + tuple + `, [])`,
		`setproduct(` + tuple + `, [1])`,
		`toset(` + crowded + `)`,
		`distinct(` + crowded + `)`,
		`setproduct(toset(` + alike + `), ` + alike + `)`,
		`contains(` + tuple + `, ` + tuple + `)`,
		`regex(replace(format("%100s", ""), " ", " {1000}"), ` + long + `)`,
		`regexall(" *x| ", ` + long + `)`,
		`trim(replace(` + long + `, " ", "é"), "${` + long + `}é")`,
		`transpose({ (` + long + `) = ` + tuple + ` })`,
		`csvdecode("${` + long + `}${replace(` + long + `, " ", "\na")}")`,
		strings.Repeat("try(", 60) + "1" + strings.Repeat(")", 60),
		strings.Repeat("toset([[], ", 40) + "[]" + strings.Repeat("])", 40),
		strings.Repeat("[for x in ", 60) + "[1]" + strings.Repeat(" : true ? null : [x, x]]", 60),
	} {
		t.Run(src[:min(len(src), 40)], func(t *testing.T) {
			t.Parallel()
			if _, err := evaluate(t, src); !errors.Is(err, limits.ErrExceeded) {
				t.Errorf("%s: got %.300v", src, err)
			}
		})
	}
}

func TestLargeValuesAreAccepted(t *testing.T) {
	const names = `flatten([for i in range(5) : [for j in range(1000) : "name-${i}-${j}"]])`
	for _, src := range []string{
		`tolist([for c in split("", format("%030000d", 1)) : "./m"])[0] == "./m"`,
		`length(toset(` + names + `)) == 5000`,
		`length(distinct(sort(` + names + `))) == 5000`,
		`length(true ? ` + names + ` : []) == 5000`,
		`length(setunion(` + names + `, ["a"])) == 5001`,
		`length(tomap({ for n in ` + names + ` : n => { source = n, version = "1" } })) == 5000`,
		`length(merge([for n in ` + names + ` : { (n) = 1 }]...)) == 5000`,
		`length(regexall("name-[0-9]+", join("\n", ` + names + `))) == 5000`,
	} {
		if got, err := evaluate(t, src); err != nil || !got.RawEquals(cty.True) {
			t.Errorf("%s: got %#v, %v", src, got, err)
		}
	}
}

func TestANewFunctionIsCovered(t *testing.T) {
	long := cty.StringVal(strings.Repeat("a", 100_000))
	for _, c := range []struct {
		param cty.Type
		arg   cty.Value
	}{
		{cty.Number, cty.StringVal("1e99999999")},
		{cty.String, long},
		{cty.DynamicPseudoType, cty.TupleVal([]cty.Value{cty.StringVal("1e99999999")})},
	} {
		f := ofType(c.param, 2, func([]cty.Value) (cty.Value, error) { return cty.NilVal, errors.New("it ran") })
		var budget hclx.Budget
		_, err := Metered("new", f, &budget).Call([]cty.Value{c.arg, c.arg})
		if !errors.Is(budget.Err(), limits.ErrExceeded) {
			t.Errorf("%#v: got %v", c.param, err)
		}
	}
}
