package link_test

import (
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/internal/operator/link"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/version"
)

func TestParseKubeconfig(t *testing.T) {
	bundle, err := secrets.Generate(time.Now(), version.MustParse("1.6.0"))
	if err != nil {
		t.Fatal(err)
	}
	admin, err := bundle.KubernetesClient(time.Now(), time.Hour, "admin", "system:masters")
	if err != nil {
		t.Fatal(err)
	}
	encode := base64.StdEncoding.EncodeToString
	var (
		ca      = "certificate-authority-data: " + encode(bundle.KubernetesCA())
		server  = "server: 'https://192.0.2.1:6443', " + ca
		cert    = "client-certificate-data: " + encode(admin.Cert)
		token   = "token: s3cr3t"
		context = "contexts: [{name: x, context: {cluster: c, user: u}}]"
	)
	file := func(cluster, user string) string {
		return "{" + context + ", clusters: [{name: c, cluster: {" + cluster + "}}], users: [{name: u, user: {" + user + "}}]}"
	}

	for _, user := range []string{token, cert + ", client-key-data: " + encode(admin.Key)} {
		access, err := link.ParseKubeconfig([]byte(file(server+", tls-server-name: api", user)))
		if err != nil || access.Server != "https://192.0.2.1:6443" || access.ServerName != "api" || access.Token == "" && access.Key == nil {
			t.Fatalf("got %v at %q", err, access.Server)
		}
		text, _ := yaml.Marshal(link.Kubeconfig("prod", &access))
		if again, err := link.ParseKubeconfig(text); err != nil || !cmp.Equal(again, access) {
			t.Errorf("it does not survive being written: %v", err)
		}
	}

	for name, c := range map[string]struct{ text, want string }{
		"a token":            {"s3cr3t", "not a kubeconfig"},
		"nothing":            {"", "no current context"},
		"a lost context":     {strings.Replace(file(server, token), "{", "{current-context: z, ", 1), "no current context"},
		"a lost user":        {"{" + context + "}", "lacks the cluster or the user"},
		"plain HTTP":         {file("server: 'http://192.0.2.1', "+ca, token), "not an https URL"},
		"a password in URL":  {file("server: 'https://me:s3cr3t@192.0.2.1', "+ca, token), "not an https URL"},
		"no verification":    {file(server+", insecure-skip-tls-verify: true", token), "insecure-skip-tls-verify"},
		"a proxy":            {file(server+", proxy-url: 'http://192.0.2.2'", token), "proxy-url"},
		"a CA in a file":     {file(server+", certificate-authority: /ca.crt", token), "--flatten"},
		"no CA":              {file("server: 'https://192.0.2.1'", token), "no certificate"},
		"a program":          {file(server, token+", exec: {command: s3cr3t}"), "runs none"},
		"a provider":         {file(server, "auth-provider: {name: oidc}"), "runs none"},
		"the manager's file": {file(server, "tokenFile: /var/run/secrets/token"), "--flatten"},
		"impersonation":      {file(server, token+", as: root"), "acts as another"},
		"half a key pair":    {file(server, token+", "+cert), "neither a token"},
		"no credential":      {file(server, ""), "neither a token"},
	} {
		if _, err := link.ParseKubeconfig([]byte(c.text)); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("%s: got %v, want %q and no secret", name, err, c.want)
		}
	}
}
