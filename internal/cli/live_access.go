package cli

import (
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"time"

	clientconfig "github.com/siderolabs/talos/pkg/machinery/client/config"
	"k8s.io/client-go/tools/clientcmd"

	"lemnos.dev/lemnos/internal/engine"
)

// readAccess reads the credentials files that were named.
func readAccess(talosconfig, kubeconfig string, now time.Time) (access engine.Access, err error) {
	if talosconfig != "" {
		if _, access.Talos, err = readTalosContext(talosconfig, "", now); err != nil {
			return access, fmt.Errorf("read the talosconfig %s: %w", talosconfig, err)
		}
	}
	if kubeconfig != "" {
		if access.Kubernetes, err = clientcmd.BuildConfigFromFlags("", kubeconfig); err != nil {
			return access, fmt.Errorf("read the kubeconfig %s: %w", kubeconfig, err)
		}
	}
	return access, nil
}

// readTalosContext returns a context, by default the current one, and its
// credentials. Its endpoints are only a way in, since one may be a VIP.
func readTalosContext(path, name string, now time.Time) (*clientconfig.Context, *engine.TalosAccess, error) {
	text, err := os.ReadFile(path) //nolint:gosec // the user named it
	if err != nil {
		return nil, nil, err
	}
	// The parser's errors can quote the file.
	config, err := clientconfig.FromBytes(text)
	if err == nil && name != "" {
		if config.Context = name; config.Contexts[name] == nil {
			return nil, nil, fmt.Errorf("it has no context %q", name)
		}
	}
	if err != nil || config.Contexts[config.Context] == nil {
		return nil, nil, errors.New("it is not a talosconfig with a current context")
	}

	current := config.Contexts[config.Context]
	ca, caErr := base64.StdEncoding.DecodeString(current.CA)
	certificate, certificateErr := base64.StdEncoding.DecodeString(current.Crt)
	key, keyErr := base64.StdEncoding.DecodeString(current.Key)
	pair, pairErr := tls.X509KeyPair(certificate, key)
	if errors.Join(caErr, certificateErr, keyErr, pairErr) != nil {
		return nil, nil, fmt.Errorf("context %q has no valid ca, crt and key", config.Context)
	}
	// Talos answers an expired certificate with nothing but a broken pipe.
	if now.After(pair.Leaf.NotAfter) {
		return nil, nil, fmt.Errorf("its certificate expired on %s; `lemnos talosconfig` issues a new one", pair.Leaf.NotAfter.Format(time.RFC3339))
	}
	return current, &engine.TalosAccess{CA: ca, Client: pair}, nil
}
