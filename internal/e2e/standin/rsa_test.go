//go:build unix

package standin

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

var rsaKey = sync.OnceValues(func() (*openpgp.Entity, error) {
	return openpgp.NewEntity("test", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoRSA, RSABits: 2048})
})

// signWithRSA replaces the registry's key and signatures, since terraform 1.5.7 cannot read an Ed25519 key.
func (w *world) signWithRSA() {
	key, err := rsaKey()
	e2e.Check(w.t, err)
	var public strings.Builder
	armored, err := armor.Encode(&public, openpgp.PublicKeyType, nil)
	e2e.Check(w.t, err)
	e2e.Check(w.t, key.Serialize(armored))
	e2e.Check(w.t, armored.Close())
	listed, err := json.Marshal(map[string][]map[string]string{
		"gpg_public_keys": {{"key_id": key.PrimaryKey.KeyIdString(), "ascii_armor": public.String()}},
	})
	e2e.Check(w.t, err)

	// If anything here fails, so does the client.
	w.registry.Use(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
			original := httptest.NewRecorder()
			switch registrytest.KindOf(r) {
			case registrytest.KindPackage:
				next.ServeHTTP(original, r)
				members := map[string]json.RawMessage{}
				_ = json.Unmarshal(original.Body.Bytes(), &members)
				members["signing_keys"] = listed
				_ = json.NewEncoder(reply).Encode(members)
			case registrytest.KindSignature:
				sums := r.Clone(r.Context())
				sums.URL.Path = strings.TrimSuffix(r.URL.Path, ".sig")
				next.ServeHTTP(original, sums)
				_ = openpgp.DetachSign(reply, key, original.Body, nil)
			default:
				next.ServeHTTP(reply, r)
			}
		})
	})
}
