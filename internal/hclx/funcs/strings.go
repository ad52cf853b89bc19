package funcs

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"hash"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// OfString returns a function from a string to a string.
func OfString(f func(string) (string, error)) function.Function {
	return ofType(cty.String, 1, func(args []cty.Value) (cty.Value, error) {
		s, err := f(args[0].AsString())
		return cty.StringVal(s), err
	})
}

// TestString returns a function from a string to a boolean.
func TestString(f func(string) (bool, error)) function.Function {
	return ofType(cty.String, 1, func(args []cty.Value) (cty.Value, error) {
		ok, err := f(args[0].AsString())
		return cty.BoolVal(ok), err
	})
}

func mapString(f func(string) string) function.Function {
	return OfString(func(s string) (string, error) { return f(s), nil })
}

func ofTwoStrings(f func(a, b string) (string, error)) function.Function {
	return ofType(cty.String, 2, func(args []cty.Value) (cty.Value, error) {
		s, err := f(args[0].AsString(), args[1].AsString())
		return cty.StringVal(s), err
	})
}

func compareTimes(args []cty.Value) (cty.Value, error) {
	a, errA := time.Parse(time.RFC3339, args[0].AsString())
	b, errB := time.Parse(time.RFC3339, args[1].AsString())
	return cty.NumberIntVal(int64(a.Compare(b))), errors.Join(errA, errB)
}

func compareStrings(f func(a, b string) bool) function.Function {
	return ofType(cty.String, 2, func(args []cty.Value) (cty.Value, error) {
		return cty.BoolVal(f(args[0].AsString(), args[1].AsString())), nil
	})
}

// Encoder returns the encoding of bytes with a name such as "base64", "md5" or
// "base64sha256", or nil.
func Encoder(name string) func([]byte) string {
	digest := func(start func() hash.Hash, encode func([]byte) string) func([]byte) string {
		return func(data []byte) string {
			h := start()
			h.Write(data)
			return encode(h.Sum(nil))
		}
	}
	return map[string]func([]byte) string{
		"base64":       base64.StdEncoding.EncodeToString,
		"base64sha256": digest(sha256.New, base64.StdEncoding.EncodeToString),
		"base64sha512": digest(sha512.New, base64.StdEncoding.EncodeToString),
		"md5":          digest(md5.New, hex.EncodeToString),
		"sha1":         digest(sha1.New, hex.EncodeToString),
		"sha256":       digest(sha256.New, hex.EncodeToString),
		"sha512":       digest(sha512.New, hex.EncodeToString),
	}[name]
}

func encoding(name string) function.Function {
	return mapString(func(s string) string { return Encoder(name)([]byte(s)) })
}

func base64Decode(s string) (string, error) {
	data, err := base64.StdEncoding.DecodeString(s)
	if err == nil && !utf8.Valid(data) {
		err = errors.New("the decoded text is not UTF-8")
	}
	return string(data), err
}

// replace takes a pattern between slashes as a regular expression.
func replace() function.Function {
	return ofType(cty.String, 3, func(args []cty.Value) (cty.Value, error) {
		if pattern, ok := betweenSlashes(args[1].AsString()); ok {
			return stdlib.RegexReplace(args[0], cty.StringVal(pattern), args[2])
		}
		return stdlib.Replace(args[0], args[1], args[2])
	})
}

func betweenSlashes(s string) (string, bool) {
	s, opened := strings.CutPrefix(s, "/")
	s, closed := strings.CutSuffix(s, "/")
	return s, opened && closed
}
