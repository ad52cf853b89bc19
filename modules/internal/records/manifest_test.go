package records

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/provider"
)

func FuzzManifest(f *testing.F) {
	for _, seed := range []string{
		"", "null", "\ufeff{}\r\n", `{"Modules":[null,{"Key":"a"},{"Key":"a"}]}`,
		`{"Modules":[{"Key":"m","Source":"a/b/c//d","Version":"v1.2","Dir":"x"},` +
			`{"Key":"n","Source":"github.com/o/r?a&b"}]}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		rewrite := func(data []byte) ([]byte, error) {
			records, err := parseManifest(data, provider.Terraform)
			if err != nil {
				return nil, err
			}
			return formatManifest(records)
		}
		if once, err := rewrite(data); err == nil {
			if twice, err := rewrite(once); err != nil || !bytes.Equal(once, twice) {
				t.Fatalf("%s is rewritten as %s, %v", once, twice, err)
			}
		}
	})
}

// TestWithdrawingManyRecords checks that no record outlives its withdrawal on the
// disk, that the file is not rewritten for each, and that the others come back.
func TestWithdrawingManyRecords(t *testing.T) {
	t.Parallel()
	const calls = 200
	dir := t.TempDir()
	open := func() *Ledger {
		l, err := Open(dir, provider.Terraform)
		if err != nil {
			t.Fatal(err)
		}
		return l
	}
	record := func(i int, source string) Record { return Record{Key: fmt.Sprint("m", i), Source: source, Dir: "d"} }
	first := open()
	for i := range calls + 1 {
		first.Set(record(i, "./old"), true)
	}
	if err := first.Save(); err != nil {
		t.Fatal(err)
	}

	l := open()
	for i := range calls {
		rec := record(i, "./new")
		if err := l.Withdraw(rec.Key); err != nil {
			t.Fatal(err)
		}
		if _, onDisk := open().Found[rec.Key]; onDisk {
			t.Fatalf("%s is still on the disk", rec.Key)
		}
		l.Set(rec, true)
	}
	if l.withdrawals > singleWithdrawals+1 {
		t.Errorf("the file was written %d times", l.withdrawals)
	}
	if err := l.Save(); err != nil {
		t.Fatal(err)
	}
	found := open().Found
	if len(found) != calls+2 || found["m0"].Source != "./new" || found[fmt.Sprint("m", calls)].Source != "./old" {
		t.Errorf("the records are %v", found)
	}
}

func TestAHugeManifestIsNotDecoded(t *testing.T) {
	data := `{"Modules":[` + strings.Repeat("{},", limits.JSONItems) + `{}]}`
	if _, err := parseManifest([]byte(data), provider.Terraform); !errors.Is(err, limits.ErrExceeded) {
		t.Errorf("got %v", err)
	}
}
