package machineconfig

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	blockapi "github.com/siderolabs/talos/pkg/machinery/api/resource/definitions/block"
	"github.com/siderolabs/talos/pkg/machinery/cel/celenv"
	"github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
	"go.yaml.in/yaml/v4"
)

// Disk is a block device, with what an install disk can be chosen by.
type Disk struct {
	Path       string   `json:"path"`
	Model      string   `json:"model"`
	Serial     string   `json:"serial"`
	Size       uint64   `json:"size"`
	WWID       string   `json:"wwid,omitempty"`
	UUID       string   `json:"-"`
	Modalias   string   `json:"-"`
	BusPath    string   `json:"-"`
	Transport  string   `json:"-"`
	Symlinks   []string `json:"-"`
	Rotational bool     `json:"-"`
	ReadOnly   bool     `json:"-"`
	CDROM      bool     `json:"-"`
	// Contents lists the partitions and file systems found on it.
	Contents []string `json:"contents,omitempty"`
}

// String names the disk as a person would find it in the machine.
func (d Disk) String() string {
	orUnknown := func(s string) string {
		if s == "" {
			return "unknown"
		}
		return printable(s)
	}
	return fmt.Sprintf("%s (model %s, serial %s, %.0f GB)", d.Path, orUnknown(d.Model), orUnknown(d.Serial), float64(d.Size)/1e9)
}

// InstallTarget describes how the config chooses its install disk, and is
// empty if it chooses none. As in Talos, a selector wins over a path.
func (c *Config) InstallTarget() string {
	var terms []string
	for _, f := range c.fields {
		if term, ok := strings.CutPrefix(f.path, "machine.install.diskSelector"); ok && f.document == "" {
			terms = append(terms, strings.TrimPrefix(term+": ", ".")+f.value)
		}
	}
	if len(terms) > 0 {
		return "diskSelector {" + strings.Join(terms, ", ") + "}"
	}
	return c.value("machine.install.disk")
}

// MatchDisks returns the disks that Talos could install this config to.
func (c *Config) MatchDisks(disks []Disk) ([]Disk, error) {
	disks = slices.DeleteFunc(slices.Clone(disks), func(d Disk) bool { return d.ReadOnly || d.CDROM })

	if target := c.InstallTarget(); !strings.HasPrefix(target, "diskSelector") {
		return slices.DeleteFunc(disks, func(d Disk) bool { return d.Path != target && !slices.Contains(d.Symlinks, target) }), nil
	}

	var document struct {
		Machine struct {
			Install v1alpha1.InstallConfig `yaml:"install"`
		} `yaml:"machine"`
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(c.raw)); document.Machine.Install.InstallDiskSelector == nil; {
		if err := decoder.Decode(&document); err != nil {
			return nil, errors.New("machine.install.diskSelector cannot be read")
		}
	}
	// Talos's own expression, so that Lemnos and the installer cannot disagree.
	selector, err := document.Machine.Install.DiskMatchExpression()
	if err != nil {
		return nil, fmt.Errorf("machine.install.diskSelector: %w", err)
	}

	var matches []Disk
	for _, d := range disks {
		ok, err := selector.EvalBool(celenv.DiskLocator(), map[string]any{
			"system_disk": false,
			"disk": &blockapi.DiskSpec{
				DevPath: d.Path, Size: d.Size, Model: d.Model, Serial: d.Serial, Wwid: d.WWID, Uuid: d.UUID,
				Modalias: d.Modalias, BusPath: d.BusPath, Transport: d.Transport, Rotational: d.Rotational,
			},
		})
		if err != nil {
			return nil, fmt.Errorf("match %s against machine.install.diskSelector: %w", d.Path, err)
		}
		if ok {
			matches = append(matches, d)
		}
	}
	return matches, nil
}
