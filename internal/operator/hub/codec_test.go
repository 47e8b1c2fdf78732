package hub

import (
	"testing"

	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/agent/wire"
)

func TestAMessageOfVeryManyEntriesIsNotDecoded(t *testing.T) {
	for packs, decoded := range map[int]int{protocol.MaxPacks: protocol.MaxPacks, 200_000: 0} {
		report := &wire.Report{}
		for range packs {
			report.Packs = append(report.Packs, &wire.PackDrift{})
		}
		data, err := codec{}.Marshal(&wire.Up{Body: &wire.Up_Report{Report: report}})
		if err != nil {
			t.Fatal(err)
		}
		var up wire.Up
		if err := (codec{}).Unmarshal(data, &up); len(up.GetReport().GetPacks()) != decoded || (err == nil) != (decoded > 0) {
			t.Errorf("of %d, %d are decoded: %v", packs, len(up.GetReport().GetPacks()), err)
		}
	}
}
