package secrets

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"strings"
)

// PoolToken returns the machine token of a pool under a hosted or an external
// control plane. It reveals nothing of another pool's, nor of one that a pool of
// the same name had before some revocation. Workers keep it, so it must be the
// same in every release.
func (b *Bundle) PoolToken(pool string, revocations int) string {
	mac := hmac.New(sha256.New, []byte(b.raw.TrustdInfo.Token))
	_, _ = fmt.Fprintf(mac, "lemnos pool token\n%s\n%d", pool, revocations) // A hash takes every write.
	text := strings.ToLower(base32.StdEncoding.EncodeToString(mac.Sum(nil)))
	return text[:6] + "." + text[6:22]
}
