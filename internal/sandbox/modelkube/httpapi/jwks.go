package httpapi

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"math/big"
	"net/http"
	"slices"

	"k8s.io/client-go/util/keyutil"
)

// keySet serves the one key that service account tokens are checked against.
func (h *Handler) keySet(w http.ResponseWriter, path []string) error {
	if !slices.Equal(path, []string{"v1", "jwks"}) {
		return errNoRoute
	}
	private, err := keyutil.ParsePrivateKeyPEM(h.ServiceAccountKey)
	if err != nil {
		return err
	}
	key, err := webKey(private)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/jwk-set+json")
	return json.NewEncoder(w).Encode(map[string]any{"keys": []any{key}})
}

// webKey returns the public half of a key. Its ID is the digest of its PKIX form.
func webKey(private any) (map[string]string, error) {
	text := base64.RawURLEncoding.EncodeToString
	var (
		key    map[string]string
		public crypto.PublicKey
	)
	switch private := private.(type) {
	case *rsa.PrivateKey:
		public = private.Public()
		key = map[string]string{"kty": "RSA", "alg": "RS256", "n": text(private.N.Bytes()), "e": text(big.NewInt(int64(private.E)).Bytes())}
	case *ecdsa.PrivateKey:
		point, err := private.PublicKey.Bytes()
		if err != nil {
			return nil, err
		}
		curve, half := private.Params().Name, len(point)/2
		algorithm := map[string]string{"P-256": "ES256", "P-384": "ES384", "P-521": "ES512"}[curve]
		public = private.Public()
		key = map[string]string{"kty": "EC", "alg": algorithm, "crv": curve, "x": text(point[1 : 1+half]), "y": text(point[1+half:])}
	default:
		return nil, errors.New("the service account key is neither RSA nor ECDSA")
	}
	der, err := x509.MarshalPKIXPublicKey(public)
	sum := sha256.Sum256(der)
	key["use"], key["kid"] = "sig", text(sum[:])
	return key, err
}
