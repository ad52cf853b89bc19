package httpfetch

import "testing"

func TestMetaLocation(t *testing.T) {
	const wrong = `<meta name="terraform-get" content="wrong">`
	const right = `<meta name="terraform-get" content="right"/>`
	for page, want := range map[string]string{
		"<!-- " + wrong + " -->" + right:                        "right",
		"<script>a<b; '" + wrong + "'</script>" + right:         "right",
		"<link title='>" + wrong + "'>" + right:                 "right",
		"<meta charset=utf-8><metadata>" + right:                "right",
		"<META\nCONTENT = 'a>b' Name=terraform-get>":            "a>b",
		`<meta name=terraform-get content="?a&amp;b&region=c">`: "?a&b&region=c",
		"<BODY class=a>" + wrong:                                "",
		"<!-- " + wrong:                                         "",
	} {
		if got := metaLocation(page); got != want {
			t.Errorf("%s: got %q, want %q", page, got, want)
		}
	}
}
