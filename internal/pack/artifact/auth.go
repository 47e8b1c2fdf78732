package artifact

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
)

// Auth holds logins to registries. The zero value is anonymous.
type Auth struct{ keychain authn.Keychain }

// UserAuth logs in as the user's Docker or Podman would, credential helpers included.
func UserAuth() Auth { return Auth{keychain: authn.DefaultKeychain} }

// AuthFromDockerConfig reads the content of a kubernetes.io/dockerconfigjson
// Secret. Each login goes only to its own registry, and no helper is run.
func AuthFromDockerConfig(data []byte) (Auth, error) {
	var file struct {
		Auths map[string]authn.AuthConfig `json:"auths"`
	}
	// The decoder's message could quote a password.
	if err := json.Unmarshal(data, &file); err != nil {
		return Auth{}, errors.New("the Docker config is not JSON with auths, or an auth in it is not USER:PASSWORD in base64")
	}
	if len(file.Auths) == 0 {
		return Auth{}, errors.New("the Docker config has no auths")
	}
	found := logins{}
	for _, key := range slices.Sorted(maps.Keys(file.Auths)) {
		found[loginScope(key)] = file.Auths[key]
	}
	return Auth{keychain: found}, nil
}

// Format keeps passwords out of logs.
func (Auth) Format(f fmt.State, _ rune) { fmt.Fprint(f, "artifact.Auth") }

func (a Auth) resolver() authn.Keychain {
	if a.keychain == nil {
		return logins{}
	}
	return a.keychain
}

// logins are keyed by a host, or by a host and the start of a path.
type logins map[string]authn.AuthConfig

func (l logins) Resolve(target authn.Resource) (authn.Authenticator, error) {
	for scope := target.String(); ; {
		if login, ok := l[scope]; ok {
			return authn.FromConfig(login), nil
		}
		end := strings.LastIndexByte(scope, '/')
		if end < 0 {
			return authn.Anonymous, nil
		}
		scope = scope[:end]
	}
}

// loginScope reads a key in the spellings that the kubelet takes, such as https://HOST/v1/.
func loginScope(key string) string {
	key = strings.TrimPrefix(strings.TrimPrefix(key, "https://"), "http://")
	host, path, _ := strings.Cut(strings.TrimSuffix(key, "/"), "/")
	if host == "docker.io" {
		host = name.DefaultRegistry
	}
	if path == "" || path == "v1" || path == "v2" {
		return host
	}
	return host + "/" + path
}
