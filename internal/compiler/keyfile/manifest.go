package keyfile

import (
	"bytes"
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/internal/compiler/sops"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// Manifest is a Kubernetes Secret as it is kept in Git.
type Manifest struct{ corev1.Secret }

// NewManifest returns a Secret with some entries.
func NewManifest(namespace, name string, data map[string][]byte) *Manifest {
	return &Manifest{corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Type:       corev1.SecretTypeOpaque,
		Data:       data,
	}}
}

// ParseManifest reads a file of one Secret, and decrypts it if need be. The
// entries of its stringData move to Data. No error quotes the file.
func ParseManifest(text []byte) (*Manifest, error) {
	plain, err := opened(text)
	if err != nil {
		return nil, err
	}
	m := &Manifest{}
	if roots, _ := yamldoc.Parse(plain); len(roots) != 1 || yaml.Unmarshal(plain, &m.Secret) != nil || m.Kind != "Secret" {
		return nil, errors.New("not the manifest of one Secret")
	}
	if m.Data == nil {
		m.Data = map[string][]byte{}
	}
	for key, value := range m.StringData {
		m.Data[key] = []byte(value)
	}
	m.StringData = nil
	return m, nil
}

// Marshal returns the manifest in plain text.
func (m *Manifest) Marshal() ([]byte, error) {
	text, err := yaml.Marshal(&m.Secret)
	if err != nil {
		return nil, fmt.Errorf("encode the Secret %s: %w", m.Name, err)
	}
	return text, nil
}

// Equal reports whether two manifests have the same name and entries.
func (m *Manifest) Equal(other *Manifest) bool {
	return m.Namespace == other.Namespace && m.Name == other.Name && maps.EqualFunc(m.Data, other.Data, bytes.Equal)
}

// opened returns the plain text of a file that may be encrypted.
func opened(text []byte) ([]byte, error) {
	if text = yamldoc.Normalize(text); sops.IsEncrypted(text) {
		return sops.Decrypt(text)
	}
	return text, nil
}
