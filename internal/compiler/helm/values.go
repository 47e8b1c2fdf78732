package helm

import (
	"bytes"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
)

// Values are what a user gives a chart. The zero value has none.
type Values struct{ tree map[string]any }

// Add lays the content of a values file over v, as another --values does.
func (v *Values) Add(text []byte) error {
	more, err := loader.LoadValues(bytes.NewReader(text))
	if err != nil {
		return err
	}
	v.tree = loader.MergeMaps(v.tree, more)
	return nil
}
