package funcs

import (
	"crypto/rsa"
	"encoding/base64"
	"errors"
	"fmt"
	"math"

	"github.com/google/uuid"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/gocty"
	"golang.org/x/crypto/bcrypt"
	"golang.org/x/crypto/ssh"

	"github.com/tfdeps/tfdeps/internal/hclx"
)

func uuidV5(namespace, name string) (string, error) {
	id, isNamed := map[string]uuid.UUID{
		"dns": uuid.NameSpaceDNS, "url": uuid.NameSpaceURL, "oid": uuid.NameSpaceOID, "x500": uuid.NameSpaceX500,
	}[namespace]
	if !isNamed {
		var err error
		id, err = uuid.Parse(namespace)
		if err != nil {
			return "", errors.New("the namespace must be dns, url, oid, x500 or a UUID")
		}
	}
	return uuid.NewSHA1(id, []byte(name)).String(), nil
}

func rsaDecrypt(ciphertext, privateKey string) (string, error) {
	data, err := base64.StdEncoding.DecodeString(ciphertext)
	if err != nil {
		return "", err
	}
	parsed, err := ssh.ParseRawPrivateKey([]byte(privateKey))
	if err != nil {
		return "", fmt.Errorf("invalid private key: %w", err)
	}
	key, ok := parsed.(*rsa.PrivateKey)
	if !ok {
		return "", errors.New("the private key is not for RSA")
	}
	plain, err := rsa.DecryptPKCS1v15(nil, key, data) //nolint:staticcheck // The language fixes the padding.
	return string(plain), err
}

// rsaCost grows with the cube of the key's length, as the arithmetic does.
func rsaCost(_ *hclx.Budget, args []cty.Value) float64 { return math.Pow(size(args[1]), 3) / 16384 }

func bcryptHash() function.Function {
	params := []function.Parameter{{Name: "text", Type: cty.String}}
	return build(params, &function.Parameter{Name: "cost", Type: cty.Number}, func(args []cty.Value) (cty.Value, error) {
		if len(args) > 2 {
			return cty.NilVal, errors.New("it takes at most two arguments")
		}
		rounds := bcrypt.DefaultCost
		if len(args) == 2 {
			if err := gocty.FromCtyValue(args[1], &rounds); err != nil {
				return cty.NilVal, err
			}
		}
		hash, err := bcrypt.GenerateFromPassword([]byte(args[0].AsString()), rounds)
		return cty.StringVal(string(hash)), err
	})
}

// bcryptCost doubles with each step of the second argument, as the work does.
func bcryptCost(_ *hclx.Budget, args []cty.Value) float64 {
	rounds := float64(bcrypt.DefaultCost)
	if len(args) > 1 {
		rounds = min(max(rounds, numberOf(args[1])), float64(bcrypt.MaxCost))
	}
	return 4096 * math.Exp2(rounds)
}
