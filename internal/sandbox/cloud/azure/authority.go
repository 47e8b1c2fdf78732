package azure

import (
	"crypto/rand"
	"net/http"
	"slices"
	"strings"
	"time"

	"lemnos.dev/lemnos/internal/sandbox/cloud"
)

const tokenLifetime = time.Hour

// grant is what a token stands for.
type grant struct {
	subscription *subscription
	expires      time.Time
}

// TokenAuthority serves discovery, and tokens for a client secret.
func (c *Cloud) TokenAuthority() http.Handler {
	mux := http.NewServeMux()
	for pattern, handle := range map[string]func(*subscription, *http.Request) cloud.Reply{
		"GET /{tenant}/v2.0/.well-known/openid-configuration": c.discover,
		"POST /{tenant}/oauth2/v2.0/token":                    c.issueToken,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			i := slices.IndexFunc(c.subscriptions, func(s *subscription) bool { return s.tenantID == r.PathValue("tenant") })
			switch {
			case c.gate.Has(cloud.Outage):
				oauthError(http.StatusServiceUnavailable, "temporarily_unavailable", "AADSTS90033: A transient error has occurred.").Write(w)
			case i < 0:
				oauthError(http.StatusBadRequest, "invalid_tenant", "AADSTS90002: The tenant was not found.").Write(w)
			default:
				handle(c.subscriptions[i], r).Write(w)
			}
		})
	}
	return mux
}

func oauthError(status int, code, description string) cloud.Reply {
	return cloud.Reply{Status: status, Body: map[string]string{"error": code, "error_description": description}}
}

func (c *Cloud) discover(s *subscription, _ *http.Request) cloud.Reply {
	base := c.Authority + "/" + s.tenantID
	return cloud.Reply{Status: http.StatusOK, Body: map[string]string{
		"issuer": base + "/v2.0", "authorization_endpoint": base + "/oauth2/v2.0/authorize", "token_endpoint": base + "/oauth2/v2.0/token",
	}}
}

func (c *Cloud) issueToken(s *subscription, r *http.Request) cloud.Reply {
	switch {
	case r.PostFormValue("grant_type") != "client_credentials":
		return oauthError(http.StatusBadRequest, "unsupported_grant_type", "AADSTS70003: The grant type is not supported.")
	case r.PostFormValue("client_id") != s.clientID:
		return oauthError(http.StatusBadRequest, "unauthorized_client", "AADSTS700016: The application was not found in the directory.")
	case r.PostFormValue("client_secret") != s.clientSecret || c.gate.Has(cloud.BadCredentials):
		return oauthError(http.StatusUnauthorized, "invalid_client", "AADSTS7000215: Invalid client secret provided.")
	case !slices.Contains(strings.Fields(r.PostFormValue("scope")), c.Endpoint+"/.default"):
		return oauthError(http.StatusBadRequest, "invalid_resource", "AADSTS500011: The resource principal was not found in the tenant.")
	}
	token := rand.Text() + rand.Text() + rand.Text()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.grants[token] = grant{s, time.Now().Add(tokenLifetime)}
	return cloud.Reply{Status: http.StatusOK, Body: struct {
		Type      string `json:"token_type"`
		ExpiresIn int    `json:"expires_in"`
		Token     string `json:"access_token"`
	}{"Bearer", int(tokenLifetime.Seconds()), token}}
}
