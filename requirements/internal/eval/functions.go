package eval

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/tfdeps/tfdeps/internal/hclx"
	"github.com/tfdeps/tfdeps/internal/hclx/funcs"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/requirements/internal/disk"
	"github.com/tfdeps/tfdeps/requirements/internal/place"
)

// functionsIn returns the functions that expr calls. One that is not available
// gives an unknown value and not an error, which "try" would take for a reason
// to choose another source than the real tools do.
func (e evaluation) functionsIn(expr hclsyntax.Expression, r *result) map[string]function.Function {
	functions := map[string]function.Function{}
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		call, ok := node.(*hclsyntax.FunctionCallExpr)
		if !ok {
			return nil
		}
		name := strings.TrimPrefix(call.Name, "core::")
		f, ok := e.function(name, r)
		if !ok {
			at := place.Of(call.NameRange)
			r.absorb(unknown(at.Errorf("the function %s is not available for finding modules; "+
				"write its result in its place, or pass it in a variable", text.Line(call.Name))))
			functions[call.Name] = funcs.Unknown()
			return nil
		}
		functions[call.Name] = funcs.Metered(name, f, &e.budget)
		return nil
	})
	return functions
}

// function returns a function by name. Calling it may add to r.
func (e evaluation) function(name string, r *result) (function.Function, bool) {
	switch name {
	case "sensitive":
		r.tainted = true
		return funcs.OfMarked(func(v cty.Value) cty.Value { return v.Mark(secret{}) }), true
	case "nonsensitive":
		return funcs.OfMarked(func(v cty.Value) cty.Value {
			v, _ = v.Unmark()
			return v
		}), true
	case "issensitive":
		return funcs.OfMarked(isSensitive), true
	case "abspath":
		return funcs.OfString(func(s string) (string, error) {
			return filepath.ToSlash(disk.Absolute(e.root.Dir, s)), nil
		}), true
	case "pathexpand":
		return funcs.OfString(e.root.expandHome), true
	case "file":
		return funcs.OfString(e.readText), true
	case "fileexists":
		return funcs.TestString(e.fileExists), true
	case "convert":
		return funcs.Convert(&e.budget), true
	case "fileset":
		return e.fileSet(), true
	case "templatefile", "templatestring":
		return e.template(name == "templatefile", r), !e.inTemplate
	}
	// A function such as filemd5 applies another, here md5, to the content of a file.
	encoding, ofFile := strings.CutPrefix(name, "file")
	if encode := funcs.Encoder(encoding); ofFile && encode != nil {
		return funcs.OfString(func(path string) (string, error) {
			data, err := e.readBytes(path)
			return encode(data), err
		}), true
	}
	if f, ok := funcs.Impure(name); ok {
		return f, e.root.isTofu() // For terraform, the result is not known before planning.
	}
	return funcs.Pure(name)
}

func isSensitive(v cty.Value) cty.Value {
	if !v.IsKnown() {
		return cty.UnknownVal(cty.Bool)
	}
	return cty.BoolVal(v.IsMarked())
}

func (r *Root) expandHome(path string) (string, error) {
	rest, ok := strings.CutPrefix(path, "~")
	if !ok {
		return path, nil
	}
	home := r.Env.Get("HOME")
	if home == "" && runtime.GOOS == "windows" {
		home = r.Env.Get("USERPROFILE")
	}
	if home == "" || rest != "" && !os.IsPathSeparator(rest[0]) {
		return "", errors.New("the home folder is not known")
	}
	return filepath.Join(home, rest), nil
}

func (e evaluation) readBytes(path string) ([]byte, error) {
	path, err := e.root.expandHome(path)
	if err != nil {
		return nil, err
	}
	full := disk.Absolute(e.root.Dir, path)
	if err := e.reach(full); err != nil {
		return nil, err
	}
	data, err := e.root.Disk.ReadRegular(full)
	if err != nil {
		return nil, &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return data, e.budget.Spend(int64(len(data)))
}

// readText drops a byte order mark, which no source or version can begin with.
func (e evaluation) readText(path string) (string, error) {
	data, err := e.readBytes(path)
	if err == nil && !utf8.Valid(data) {
		err = &fs.PathError{Op: "read", Path: path, Err: errors.New("the text is not UTF-8")}
	}
	return text.TrimBOM(string(data)), err
}

func (e evaluation) fileExists(path string) (bool, error) {
	path, err := e.root.expandHome(path)
	if err != nil {
		return false, err
	}
	full := disk.Absolute(e.root.Dir, path)
	if err := e.reach(full); err != nil {
		return false, err
	}
	info, err := e.root.Disk.Stat(full)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err == nil && !info.Mode().IsRegular():
		return false, &fs.PathError{Op: "check", Path: path, Err: limits.ErrNotRegular}
	}
	return err == nil, err
}

// template returns templatefile or templatestring.
func (e evaluation) template(fromFile bool, r *result) function.Function {
	e.inTemplate = true
	return function.New(&function.Spec{
		Params: []function.Parameter{
			{Name: "template", Type: cty.String},
			{Name: "vars", Type: cty.DynamicPseudoType},
		},
		Type: function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (_ cty.Value, err error) {
			if t := args[1].Type(); !t.IsObjectType() && !t.IsMapType() {
				return cty.NilVal, errors.New("the variables must be a map")
			}
			name, src := "<template>", args[0].AsString()
			if fromFile {
				if !r.tainted {
					name = src
				}
				if src, err = e.readText(src); err != nil {
					return cty.NilVal, err
				}
			}
			if err := e.budget.SpendOnTemplate(src); err != nil {
				return cty.NilVal, err
			}
			expr, err := hclx.ParseTemplate(name, 1, src)
			if err != nil {
				return cty.NilVal, err
			}
			inner := e.evaluate(expr, args[1].AsValueMap())
			r.absorb(result{unknown: inner.unknown, tainted: inner.tainted})
			return inner.value, inner.err
		},
	})
}
