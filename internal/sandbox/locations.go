package sandbox

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/internal/sandbox/cloud"
)

const (
	locationsFile = "locations.yaml"

	secretManifest   = `{apiVersion: v1, kind: Secret, metadata: {name: %s, namespace: lemnos-system}, stringData: %s}`
	locationManifest = `{apiVersion: lemnos.dev/v1alpha1, kind: Location, metadata: {name: %[1]s}, spec: {namespaces: ["*"], %[1]s: %[2]s}}`
)

// writeLocations describes each cloud that runs, with the administrator's account.
func (s *Sandbox) writeLocations() (err error) {
	if s.options.VMs == 0 {
		return nil
	}
	var file []byte
	add := func(format, name string, value any) error {
		text, err := json.Marshal(value)
		if err == nil {
			text, err = yaml.JSONToYAML(fmt.Appendf(nil, format, name, text))
		}
		file = append(append(file, "---\n"...), text...)
		return err
	}
	for _, name := range cloud.Names() {
		site, runs := s.clouds.sites[name]
		account, has := site.accounts[cloud.Admin]
		if has {
			err = add(secretManifest, account.SecretName, account.Secret)
		}
		if runs && err == nil {
			err = add(locationManifest, string(name), struct {
				cloudSite
				Account json.RawMessage `json:"account,omitempty"`
			}{site, account.JSON})
		}
		if err != nil {
			return err
		}
	}
	if s.Locations, err = filepath.Abs(filepath.Join(s.options.Dir, locationsFile)); err != nil {
		return err
	}
	return os.WriteFile(s.Locations, file, 0o600)
}
