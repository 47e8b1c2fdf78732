package sandbox_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

func TestSecretsNeedTheKeyThatWroteThem(t *testing.T) {
	inBothTiers(t, testSecretsNeedTheKeyThatWroteThem)
}

func testSecretsNeedTheKeyThatWroteThem(t *testing.T, light bool) {
	r := newRig(t, sandboxtest.Options{Hosts: 1, Containers: true, Light: light},
		"machine: {controlPlane: {controllerManager: {disabled: true}, scheduler: {disabled: true}}}")
	original := r.controlPlane(t, 0)
	c := r.configure(t, 0, original)
	bootstrap(t, c)
	r.write(t, "kubeconfig", string(must(c.Kubeconfig(bounded(t)))(t)))
	eventually(t, func() error {
		return errOf(r.run(t, "kubectl", "create", "secret", "generic", "kept", "--from-literal=a=b"))
	})
	const secrets = "/api/v1/namespaces/default/secrets"
	awaitFailure := func(path, want string) {
		t.Helper()
		eventually(t, func() error {
			if out, err := r.run(t, "kubectl", "get", "--raw", path); err == nil || !strings.Contains(out, want) {
				return fmt.Errorf("%s: got %q, want a failure with %q", path, out, want)
			}
			return nil
		})
	}

	otherKey := base64.StdEncoding.EncodeToString(make([]byte, 32))
	must(apply(t, c, auto(r.controlPlane(t, 0, "cluster: {secretboxEncryptionSecret: "+otherKey+"}"))))(t)
	awaitFailure(secrets+"/kept", "output array was not large enough for encryption")
	awaitFailure("/readyz", "[-]informer-sync failed")

	sameKeyRenamed := strings.Replace(string(original), "secretboxEncryptionSecret", "aescbcEncryptionSecret", 1)
	must(apply(t, c, auto([]byte(sameKeyRenamed))))(t)
	awaitFailure(secrets+"/kept", "no matching prefix found")

	must(apply(t, c, auto(original)))(t)
	r.awaitOutput(t, "Yg==", "kubectl", "get", "secret", "kept", "-o", "jsonpath={.data.a}")
}
