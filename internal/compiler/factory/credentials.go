package factory

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"lemnos.dev/lemnos/internal/compiler/files"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
)

const (
	usernameVariable = "LEMNOS_FACTORY_USERNAME"
	passwordVariable = "LEMNOS_FACTORY_PASSWORD"
	tokenVariable    = "LEMNOS_FACTORY_TOKEN"

	fixLogin = "Set " + usernameVariable + " and " + passwordVariable + ", or " + tokenVariable + `, or run "docker login %s".`
)

// credentials are a token, or a name and a password. The zero value is anonymous.
type credentials struct{ username, password, token string }

func (c credentials) sign(r *http.Request) {
	if c.token != "" {
		r.Header.Set("Authorization", "Bearer "+c.token)
	} else if c != (credentials{}) {
		r.SetBasicAuth(c.username, c.password)
	}
}

// hide takes the credentials out of what a factory has said.
func (c credentials) hide(text string) string {
	for _, secret := range []string{base64.StdEncoding.EncodeToString([]byte(c.username + ":" + c.password)), c.token, c.password} {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, machineconfig.Redacted)
		}
	}
	return text
}

// advice says what to do when a factory has turned the credentials down.
func (c credentials) advice(image *Image) string {
	switch {
	case image.exposed():
		return "Reach the factory over https. Credentials are sent over http only to this machine."
	case c != credentials{}:
		return "It did not accept the credentials. " + fmt.Sprintf(fixLogin, image.source.Factory)
	}
	return fmt.Sprintf(fixLogin, image.source.Factory)
}

// exposed reports whether a request would cross a network unencrypted.
func (i *Image) exposed() bool {
	host := (&url.URL{Host: i.source.Factory}).Hostname()
	addr, _ := netip.ParseAddr(host) // A name gives the zero address, which is not loopback.
	return i.source.PlainHTTP && host != "localhost" && !addr.IsLoopback()
}

func (c *Client) fromEnvironment() credentials {
	return credentials{c.Getenv(usernameVariable), c.Getenv(passwordVariable), c.Getenv(tokenVariable)}
}

// checkAudience keeps the environment's credentials, which name no host, from
// going to more than one factory.
func (c *Client) checkAudience(images []*Image) diag.List {
	hosts := map[string]bool{}
	for _, image := range images {
		if image.source.Schematic != "" && image.source.Factory != publicHost {
			hosts[image.source.Factory] = true
		}
	}
	if len(hosts) < 2 || c.fromEnvironment() == (credentials{}) {
		return nil
	}
	return diag.List{diag.Errorf("", "the credentials in the environment could be for any of %s", strings.Join(slices.Sorted(maps.Keys(hosts)), ", ")).
		WithFix(`Choose one factory's machines with --node or --pool, or use "docker login" for each.`)}
}

func (c *Client) credentials(ctx context.Context, image *Image) (credentials, error) {
	if image.source.Factory == publicHost || image.exposed() {
		return credentials{}, nil
	}
	if login := c.fromEnvironment(); login != (credentials{}) {
		return login, nil
	}
	return c.fromDocker(ctx, image.source.Factory)
}

// dockerConfig is what "docker login" leaves behind.
type dockerConfig struct {
	Auths       map[string]struct{ Auth, Username, Password, RegistryToken string }
	CredHelpers map[string]string
	CredsStore  string
}

func (c *Client) fromDocker(ctx context.Context, host string) (credentials, error) {
	path := filepath.Join(cmp.Or(c.Getenv("DOCKER_CONFIG"), filepath.Join(c.Getenv("HOME"), ".docker")), "config.json")
	data, err := files.Read(path, maxBytes)
	var config dockerConfig
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return credentials{}, nil
	case err != nil:
		return credentials{}, err
	case json.Unmarshal(data, &config) != nil:
		// The decoder's message can quote the file.
		return credentials{}, fmt.Errorf("%s is not a Docker config", path)
	case config.CredHelpers[host] != "":
		return fromHelper(ctx, config.CredHelpers[host], host)
	}

	for _, server := range slices.Sorted(maps.Keys(config.Auths)) {
		entry := config.Auths[server]
		if name, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(server, "https://"), "http://"), "/"); name != host {
			continue
		}
		login := credentials{entry.Username, entry.Password, entry.RegistryToken}
		if entry.Auth != "" {
			pair, err := base64.StdEncoding.DecodeString(entry.Auth)
			if err != nil {
				return credentials{}, fmt.Errorf("its entry in %s is damaged", path)
			}
			login.username, login.password, _ = strings.Cut(string(pair), ":")
		}
		// With a store, a login leaves only an empty entry here.
		if login == (credentials{}) && config.CredsStore != "" {
			return fromHelper(ctx, config.CredsStore, server)
		}
		return login, nil
	}
	return credentials{}, nil
}

func fromHelper(ctx context.Context, helper, server string) (credentials, error) {
	program := "docker-credential-" + helper
	cmd := exec.CommandContext(ctx, program, "get")
	cmd.Stdin, cmd.WaitDelay = strings.NewReader(server), time.Second
	out, err := cmd.Output()
	if err != nil {
		return credentials{}, fmt.Errorf("run %s: %w", program, err)
	}
	var answer struct{ Username, Secret string }
	if json.Unmarshal(out, &answer) != nil {
		return credentials{}, fmt.Errorf("%s gave no credentials", program)
	}
	return credentials{username: answer.Username, password: answer.Secret}, nil
}
