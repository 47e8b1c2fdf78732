package talos

import (
	"context"
	"fmt"

	cosiapi "github.com/cosi-project/runtime/api/v1alpha1"
	configapi "github.com/siderolabs/talos/pkg/machinery/api/resource/config"
	"github.com/siderolabs/talos/pkg/machinery/resources/config"
	"google.golang.org/protobuf/proto"

	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
)

// readConfigs reads the machine configs as text. The typed resource would run
// machinery's loader, which fails on any document from a newer Talos.
func (c *Client) readConfigs(ctx context.Context, s *session, m *facts.Machine) error {
	return listRaw[*config.MachineConfig](ctx, s, func(wire *cosiapi.Resource) (err error) {
		switch wire.GetMetadata().GetId() {
		case config.ActiveID:
			m.Config, err = c.parseConfig(wire)
		case config.PersistentID:
			m.Saved, err = c.parseConfig(wire)
		}
		return err
	})
}

func (c *Client) parseConfig(wire *cosiapi.Resource) (*machineconfig.Config, error) {
	var spec configapi.MachineConfigSpec
	if err := proto.Unmarshal(wire.GetSpec().GetProtoSpec(), &spec); err != nil {
		return nil, fmt.Errorf("decode the machine config: %w", err)
	}
	parsed, err := c.options.Configs.Parse(spec.GetYamlMarshalled())
	if err == nil {
		c.options.Scrubber.Learn(parsed.Secrets()...)
	}
	return parsed, err
}
