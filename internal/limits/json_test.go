package limits

import (
	"errors"
	"strings"
	"testing"
)

func TestCheckJSON(t *testing.T) {
	for src, refused := range map[string]bool{
		`[1,2,3]`:                   false,
		`[1,2,3,4]`:                 true,
		`{"a":1,"b":1,"c":1,"d":1}`: true,
		`[[1,2,3],[1,2,3],[1,2,3]]`: false,
		`["\",,,,[[", "\\", 1]`:     false,
		`["\\", "]", "]", 1]`:       true,
		`]],,,,`:                    false,

		strings.Repeat("[", Nesting+1): true,
	} {
		if err := CheckJSON([]byte(src), 3); errors.Is(err, ErrExceeded) != refused {
			t.Errorf("%.30s: got %v", src, err)
		}
	}
}
