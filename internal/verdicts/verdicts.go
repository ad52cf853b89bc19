// Package verdicts checks what an embedder's verifier answers.
package verdicts

import (
	"errors"

	"github.com/tfdeps/tfdeps/provider"
)

// Require turns an answer with neither a verdict nor an error into a refusal.
func Require(verdict *provider.Verdict, err error) (*provider.Verdict, error) {
	if err == nil && verdict == nil {
		err = errors.New("the verifier gave no verdict")
	}
	return verdict, err
}
