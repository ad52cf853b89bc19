package state

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/tfdeps/tfdeps/internal/checkout"
	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements/internal/disk"
	"github.com/tfdeps/tfdeps/requirements/internal/eval"
)

const stateVersion = 4

var (
	// ErrEncrypted is the error for a state that tofu has encrypted.
	ErrEncrypted = errors.New("it is encrypted; use the output of \"tofu state pull\"")
	errShape     = errors.New("it is JSON, but not in the form of a state")

	// providerInState matches [module.m.]...provider["ADDRESS"][.alias][["key"]].
	providerInState = lazyregexp.New(`^(?:module\.[^.\[]+\.)*provider\["([^"]*)"\](?:\.[^.\[]+)?(?:\[(?s:.+)\])?$`)
)

// Read returns the providers that a state file names, perhaps with repeats.
// The path may be relative to the root module. Named says that the user gave it.
func Read(root *eval.Root, path string, named bool) ([]provider.Addr, error) {
	path = disk.Absolute(root.Dir, path)
	leaves, err := root.Follow(path)
	if err != nil {
		return nil, err
	}
	f, err := root.Disk.Open(path, named)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	tooLarge := limits.TooLarge("the state", limits.State)
	if info, err := f.Stat(); err == nil && info.Size() > limits.State {
		return nil, tooLarge
	}
	limited := &io.LimitedReader{R: f, N: limits.State + 1} // it may be a pipe
	addrs, err := decodeState(limited, root.Dialect)
	if limited.N == 0 {
		return nil, tooLarge
	}
	isOutside := leaves || !named && !root.Holds(path)
	if isOutside && errors.As(err, new(addrError)) {
		return nil, checkout.Conceal("it names a provider that is not valid", err)
	}
	return addrs, err
}

// An addrError quotes what a state has in the place of a provider's address.
type addrError struct{ error }

func (e addrError) Unwrap() error { return e.error }

// A stateReader walks a state. No other message quotes the content, which holds secrets.
type stateReader struct {
	*json.Decoder
	dialect   provider.Dialect
	version   int
	legacy    bool // it has resources in the form of versions 1 to 3
	providers map[string]bool
	kept      int // bytes that providers takes
}

func decodeState(r io.Reader, d provider.Dialect) ([]provider.Addr, error) {
	buffered := bufio.NewReaderSize(r, 64<<10)
	if err := text.SkipBOM(buffered); err != nil {
		return nil, err
	}
	values := &valueLimiter{r: buffered, limit: limits.StateValue}
	values.decoder = json.NewDecoder(values)
	s := stateReader{Decoder: values.decoder, dialect: d, providers: map[string]bool{}}
	if !s.More() {
		return nil, s.explain(s.end())
	}
	if err := s.object(s.topLevel); err != nil {
		return nil, s.explain(err)
	}
	err := s.end()
	switch {
	case err != nil:
		return nil, s.explain(err)
	case s.version < 1:
		return nil, errShape
	case s.version > stateVersion:
		return nil, fmt.Errorf("its format is version %d, and only version %d is known", s.version, stateVersion)
	case s.legacy:
		return nil, errors.New("it is from Terraform 0.11 or older; upgrade it with Terraform 0.13 first")
	}
	addrs, err := s.addrs()
	if err != nil {
		return nil, addrError{err}
	}
	return addrs, nil
}

func (s *stateReader) end() error {
	if _, err := s.Token(); !errors.Is(err, io.EOF) {
		return cmp.Or(err, errShape)
	}
	return nil
}

func (s *stateReader) explain(err error) error {
	if _, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return errShape
	}
	_, badSyntax := errors.AsType[*json.SyntaxError](err)
	if badSyntax || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("it is not valid JSON in UTF-8 after byte %d; "+
			"restore it, or save it again as UTF-8", s.InputOffset())
	}
	return err
}

func (s *stateReader) topLevel(key string) error {
	switch key {
	case "version":
		return s.Decode(&s.version)
	case "encrypted_data", "encryption_version":
		return ErrEncrypted
	case "resources":
		return s.each('[', func() error { return s.object(s.resource) })
	case "modules":
		return s.each('[', func() error { return s.object(s.legacyModule) })
	}
	return s.Decode(&ignored{})
}

func (s *stateReader) legacyModule(key string) error {
	if key != "resources" {
		return s.Decode(&ignored{})
	}
	return s.object(func(string) error {
		s.legacy = true
		return s.Decode(&ignored{})
	})
}

// keep notes the name of a provider configuration.
func (s *stateReader) keep(name string) error {
	const entrySize = 64
	if s.providers[name] {
		return nil
	}
	s.providers[name] = true
	s.kept += entrySize + len(name)
	if s.kept > limits.StateProviders {
		return limits.TooLarge("its list of provider configurations", limits.StateProviders)
	}
	return nil
}

func (s *stateReader) resource(key string) error {
	switch key {
	case "provider":
		var name string
		err := s.Decode(&name)
		return cmp.Or(err, s.keep(name))
	case "instances":
		return s.each('[', s.instance)
	}
	return s.Decode(&ignored{})
}

// instance reads the provider that tofu records here if that has for_each.
func (s *stateReader) instance() error {
	var instance struct{ Provider string }
	err := s.Decode(&instance)
	if err == nil && s.dialect == provider.Tofu {
		return s.keep(instance.Provider)
	}
	return err
}

func (s *stateReader) addrs() ([]provider.Addr, error) {
	delete(s.providers, "")
	var addrs []provider.Addr
	for _, name := range slices.Sorted(maps.Keys(s.providers)) {
		m := providerInState.FindStringSubmatch(name)
		if m == nil {
			return nil, fmt.Errorf("%q is not a provider's address; "+
				"a state from Terraform 0.12 must be upgraded with Terraform 0.13 first", name)
		}
		addr, err := provider.ParseAddr(m[1], provider.Terraform)
		if err != nil {
			return nil, err
		}
		addrs = append(addrs, addr)
	}
	return addrs, nil
}

// object calls member for each key of the next value. It must read the key's value.
func (s *stateReader) object(member func(key string) error) error {
	return s.each('{', func() error {
		token, err := s.Token()
		if key, ok := token.(string); ok {
			return member(key)
		}
		return cmp.Or(err, errShape)
	})
}

// each calls element until the next array or object ends. Null is an empty one.
func (s *stateReader) each(open json.Delim, element func() error) error {
	token, err := s.Token()
	if err != nil || token == nil {
		return err
	}
	if token != open {
		return errShape
	}
	for s.More() {
		if err := element(); err != nil {
			return err
		}
	}
	_, err = s.Token()
	return err
}

// A valueLimiter bounds the buffer of a decoder, which holds a whole value even to skip it.
type valueLimiter struct {
	r           io.Reader
	decoder     *json.Decoder
	read, limit int64
}

func (v *valueLimiter) Read(p []byte) (int, error) {
	room := v.limit - (v.read - v.decoder.InputOffset())
	if room <= 0 {
		return 0, limits.TooLarge("one value in it", v.limit)
	}
	n, err := v.r.Read(p[:min(int64(len(p)), room)])
	v.read += int64(n)
	return n, err
}

// ignored takes any JSON value and keeps nothing.
type ignored struct{}

func (*ignored) UnmarshalJSON([]byte) error { return nil }
