package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"

	permissionv1 "lemnos.dev/lemnos/api/permission/v1"
)

// product has a little of every source.
type product struct {
	files       fstest.MapFS
	cli, daemon *cobra.Command
	proto       *descriptorpb.FileDescriptorProto
}

func newProduct() *product {
	program := func(name string) *cobra.Command {
		root, sub := &cobra.Command{Use: name}, &cobra.Command{Use: "go", Short: "Go", Run: func(*cobra.Command, []string) {}}
		sub.Flags().IntP("count", "c", 1, "how many")
		root.AddCommand(sub)
		return root
	}
	return &product{cli: program("cli"), daemon: program("daemon"), proto: protodesc.ToFileDescriptorProto(permissionv1.File_api_permission_v1_permission_proto), files: fstest.MapFS{
		"values.yaml": {Data: []byte("metrics: {port: 8080}")},
		"metrics.go":  {Data: []byte(`counter("lemnos_steps_total")`)},
		"crds/a.yaml": {Data: []byte(`spec: {names: {kind: A}, versions: [{name: v1, served: true, schema: {openAPIV3Schema: {properties: {
			modes: {type: array, items: {type: string, enum: [fast, safe]}}, size: {type: integer}}}}}]}`)},
	}}
}

func (p *product) edit(name, from, to string) {
	p.files[name].Data = []byte(strings.Replace(string(p.files[name].Data), from, to, 1))
}

func (p *product) surface(t *testing.T) surface {
	s := surface{}
	s.addCommand(p.cli)
	file, err := protodesc.NewFile(p.proto, nil)
	help := func(words []string) ([]byte, error) {
		c, _, err := p.daemon.Find(words[1:])
		return []byte(c.UsageString()), err
	}
	if err := errors.Join(err, s.addDefinitions(p.files), s.addValues(p.files), s.addMetrics(p.files), s.addHelp(help, "daemon")); err != nil {
		t.Fatal(err)
	}
	s.addProto(file)
	return s
}

func listOf(t *testing.T, p *product) string {
	path := filepath.Join(t.TempDir(), "surface.txt")
	if err := errors.Join(os.WriteFile(path, nil, 0o600), grow(path, p.surface(t)), check(path, p.surface(t))); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestALossFailsEvenAfterGenerating(t *testing.T) {
	retype := func(root *cobra.Command) {
		root.Commands()[0].ResetFlags()
		root.Commands()[0].Flags().StringP("count", "c", "", "how many")
	}
	for gone, change := range map[string]func(*product){
		"command cli go":              func(p *product) { p.cli.ResetCommands() },
		"flag cli go -c --count":      func(p *product) { p.cli.Commands()[0].ResetFlags() },
		"flag cli go --count int":     func(p *product) { retype(p.cli) },
		"command daemon go":           func(p *product) { p.daemon.ResetCommands() },
		"flag daemon go --count int":  func(p *product) { retype(p.daemon) },
		"crd A/v1 .modes array":       func(p *product) { p.edit("crds/a.yaml", "modes:", "ways:") },
		`crd A/v1 .modes[] = "safe"`:  func(p *product) { p.edit("crds/a.yaml", ", safe", "") },
		"crd A/v1 .size integer":      func(p *product) { p.edit("crds/a.yaml", "integer", "string") },
		"value metrics.port number":   func(p *product) { p.edit("values.yaml", "8080", "http") },
		"metric lemnos_steps_total":   func(p *product) { p.edit("metrics.go", "steps", "actions") },
		"User.name 1 optional string": func(p *product) { p.proto.MessageType[0].Field[0].Number = new(int32(9)) },
		"Service.CheckPermission ":    func(p *product) { p.proto.Service[0].Method = p.proto.GetService()[0].GetMethod()[1:] },
	} {
		t.Run(gone, func(t *testing.T) {
			list, p := listOf(t, newProduct()), newProduct()
			change(p)
			if err := grow(list, p.surface(t)); err != nil {
				t.Fatal(err)
			}
			if err := check(list, p.surface(t)); err == nil || !strings.Contains(err.Error(), "have gone") || !strings.Contains(err.Error(), gone) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAnAdditionFailsUntilItIsListed(t *testing.T) {
	list, p := listOf(t, newProduct()), newProduct()
	p.daemon.Commands()[0].Flags().Bool("fast", false, "hurry")
	if err := check(list, p.surface(t)); err == nil || !strings.Contains(err.Error(), "lacks these:\n  flag daemon go --fast\n") {
		t.Errorf("got %v", err)
	}
	if err := errors.Join(grow(list, p.surface(t)), check(list, p.surface(t))); err != nil {
		t.Error(err)
	}
}
