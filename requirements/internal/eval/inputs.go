package eval

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/requirements/internal/decode"
	"github.com/tfdeps/tfdeps/requirements/internal/disk"
	"github.com/tfdeps/tfdeps/requirements/internal/place"
)

// An input is a value given for one of the root module's variables.
type input struct {
	expr *decode.Expression // from a file
	raw  string             // else from the environment or a Var
}

// readInputs collects the root module's inputs, from the lowest priority up.
func (r *Root) readInputs() error {
	if r.inputs != nil {
		return nil
	}
	inputs := map[string]input{}
	for _, entry := range r.Env {
		if name, value, ok := strings.Cut(entry, "="); ok && strings.HasPrefix(name, "TF_VAR_") {
			inputs[strings.TrimPrefix(name, "TF_VAR_")] = input{raw: value}
		}
	}
	automatic, err := r.automaticVars()
	if err != nil {
		return err
	}
	for _, v := range automatic {
		if err := r.readVarFile(v.File, r.Disk.ReadRegular, inputs); err != nil {
			return err
		}
	}
	for _, v := range r.Vars {
		if v.File == "" {
			inputs[v.Name] = input{raw: v.Value}
		} else if err := r.readVarFile(v.File, r.Disk.ReadNamed, inputs); err != nil {
			return err
		}
	}
	r.inputs = inputs
	return nil
}

func (r *Root) automaticVars() ([]Var, error) {
	names, err := r.Disk.List(r.Dir)
	var first, rest []Var
	for _, name := range names {
		stem := strings.TrimSuffix(name, ".json")
		switch {
		case stem == "terraform.tfvars":
			first = append(first, Var{File: name})
		case strings.HasSuffix(stem, ".auto.tfvars"):
			rest = append(rest, Var{File: name})
		}
	}
	return append(first, rest...), err
}

func (r *Root) readVarFile(name string, read func(path string) ([]byte, error), inputs map[string]input) error {
	path := disk.Absolute(r.Dir, name)
	leaves, err := r.Follow(path)
	if err != nil {
		return unreadableVarFile(name, err)
	}
	src, err := read(path)
	if err != nil {
		return unreadableVarFile(name, err)
	}
	values, err := decode.VarFile(name, src)
	for variable, expr := range values {
		inputs[variable] = input{expr: expr}
	}
	if leaves {
		return Conceal("the variables file is not valid", err)
	}
	return err
}

func unreadableVarFile(name string, err error) error {
	return place.Whole(name).Errorf("cannot read the variables file: %w", disk.WithoutPath(err))
}

// CheckInputs refuses, for the root module, the mistakes that stop the real tools
// even when no source needs a variable.
func (s *Scope) CheckInputs(ctx context.Context) error {
	for _, v := range s.root.Vars {
		if v.File != "" {
			if _, err := s.root.Disk.Stat(disk.Absolute(s.root.Dir, v.File)); err != nil {
				return unreadableVarFile(v.File, err)
			}
		} else if !s.root.isTofu() && s.declared.Variables[v.Name] == nil {
			return fmt.Errorf("a value is given for variable %q, which the root module does not declare; "+
				"declare it, or leave the value out", v.Name)
		}
	}
	if s.root.isTofu() || !s.Module.HasConst {
		return nil
	}
	if err := s.needValues(ctx); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(s.declared.Variables)) {
		if v := s.declared.Variables[name]; v.IsConst() && v.Default == nil {
			r := evaluation{Scope: s, ctx: ctx}.named(reference{"var", name}, v.Place)
			if err := cmp.Or(r.err, r.unknown); err != nil {
				if s.root.ReadOutside() {
					return Conceal("a constant variable has no valid value", err)
				}
				return place.Locate(".", err)
			}
		}
	}
	return nil
}
