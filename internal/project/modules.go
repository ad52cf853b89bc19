package project

import (
	"github.com/hashicorp/hcl/v2"

	"github.com/tfdeps/tfdeps/internal/hclarg"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/verify"
)

// decodeModules reads the modules block of a policy.
func decodeModules(r *hclarg.Reader, block *hcl.Block) verify.ModulePolicy {
	args := known(r, block.Body, []string{"allow", "deny", "require_lock", "require_pinned"}).Attributes
	rules := verify.ModulePolicy{
		Deny:          hclarg.List(r, args["deny"], "", checkModulePattern),
		RequireLock:   r.Bool(args["require_lock"], false),
		RequirePinned: r.Bool(args["require_pinned"], false),
	}
	if allow := args["allow"]; allow != nil {
		rules.Allow = append([]string{}, hclarg.List(r, allow, "", checkModulePattern)...)
	}
	return rules
}

func checkModulePattern(s string) (string, error) {
	_, err := modaddr.ParsePattern(s)
	return s, err
}
