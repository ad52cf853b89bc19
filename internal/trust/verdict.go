// Package trust is the one home of the rules that say what a package's evidence
// proves. Installing, auditing and mirroring all ask here, so they cannot differ.
//
// Evidence is what a source claims about a package, and a verdict is a verifier's
// acceptance of that evidence. [PublishersWord] says whether a verdict speaks for
// the publisher, and [Claims] says which hashes the archive must then have.
package trust

import (
	"errors"

	"github.com/tfdeps/tfdeps/provider"
)

// RequireVerdict checks what a verifier answered, since an embedder may have
// written it. An answer with neither a verdict nor an error becomes a refusal.
func RequireVerdict(verdict *provider.Verdict, err error) (*provider.Verdict, error) {
	if err == nil && verdict == nil {
		err = errors.New("the verifier gave no verdict")
	}
	return verdict, err
}

// Signed reports whether some key, no matter whose, has signed the archive's hash.
func Signed(verdict provider.Verdict) bool {
	return verdict.Archive != "" && verdict.Signer.Tier.AtLeast(provider.TierSelfSigned)
}

// PublishersWord reports whether the verdict's hashes come from the publisher.
//
// The provider's own registry speaks for the publisher. A mirror does not, and its
// keeper could have made any key that it carries. So from a mirror only three kinds
// of key count: HashiCorp's, a partner's, and one that a policy pins.
func PublishersWord(evidence provider.Evidence, verdict provider.Verdict) bool {
	if verdict.Archive == "" {
		return false // Nothing ties the archive to what was signed.
	}
	if evidence.Authoritative {
		return true
	}
	keyIsKnown := verdict.Signer.Pinned || verdict.Signer.Tier.AtLeast(provider.TierPartner)
	return Signed(verdict) && keyIsKnown
}
