package vmkit

import (
	"regexp"
	"strings"
)

const (
	hidden     = "[hidden]"
	maxMessage = 400
)

// encoded matches what is too long to be a word, as a token or a part of user data is.
var encoded = regexp.MustCompile(`[A-Za-z0-9+/=]{60,}`)

// Scrub makes what a site has said fit for an error: one short line without the secrets.
func Scrub(message string, secrets ...string) string {
	for _, secret := range secrets {
		if secret != "" {
			message = strings.ReplaceAll(message, secret, hidden)
		}
	}
	message = strings.Join(strings.Fields(encoded.ReplaceAllString(message, hidden)), " ")
	if len(message) > maxMessage {
		message = strings.ToValidUTF8(message[:maxMessage], "") + "..."
	}
	return message
}
