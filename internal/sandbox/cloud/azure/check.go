package azure

import (
	"encoding/base64"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"lemnos.dev/lemnos/internal/sandbox/cloud"
)

const (
	maxCustomData = 65535
	// imageGB is the size of a Talos disk image, and so the least of a system disk.
	imageGB, maxDiskGB = 9, 4095
)

type size struct {
	Name     string `json:"name"`
	Cores    int    `json:"numberOfCores"`
	MemoryMB int    `json:"memoryInMB"`
}

var sizes = []size{{"Standard_D2s_v5", 2, 8192}, {"Standard_D4s_v5", 4, 16384}}

func listSizes(r call) cloud.Reply {
	if r.PathValue("region") != region {
		return refuse(http.StatusBadRequest, "NoRegisteredProviderFound", "", "No resource provider is registered for this location.")
	}
	return cloud.Reply{Status: http.StatusOK, Body: page[size]{Value: sizes}}
}

var (
	vmName        = regexp.MustCompile(`^[A-Za-z0-9]([-.\w]{0,62}\w)?$`)
	computerName  = regexp.MustCompile(`^[A-Za-z0-9]([-.A-Za-z0-9]{0,62}[A-Za-z0-9])?$`)
	reservedUsers = []string{"", "admin", "administrator", "root", "user", "guest", "test", "owner", "server", "support", "sys"}
)

func invalid(target, message string) *problem { return &problem{"InvalidParameter", target, message} }

// check returns what is wrong with a VM, whatever the subscription has, or nil.
func check(name string, model vmJSON) *problem {
	p := model.Properties
	switch disk := p.Storage.OSDisk; {
	case !vmName.MatchString(name):
		return invalid("vm.name", "The name is not valid.")
	case model.Location != region:
		return &problem{"LocationNotAvailableForResourceType", "", "The location is not available for virtual machines."}
	case len(model.Zones) > 1 || len(model.Zones) == 1 && !slices.Contains([]string{"1", "2", "3"}, model.Zones[0]):
		return &problem{"AvailabilityZoneNotSupported", "", "The zones of this location are 1, 2 and 3."}
	case !slices.ContainsFunc(sizes, func(s size) bool { return strings.EqualFold(s.Name, p.Hardware.Size) }):
		return invalid("vmSize", "The value "+p.Hardware.Size+" provided for the VM size is not valid.")
	case disk.CreateOption != "FromImage":
		return invalid("osDisk.createOption", "A VM from an image needs the option FromImage.")
	case disk.SizeGB != 0 && (disk.SizeGB < imageGB || disk.SizeGB > maxDiskGB):
		return invalid("osDisk.diskSizeGB", "The disk is smaller than its image, or larger than 4095 GB.")
	}
	for _, found := range []*problem{checkTags(model.Tags), checkOS(p.OS), checkNetwork(p.Network)} {
		if found != nil {
			return found
		}
	}
	return nil
}

func checkTags(tags map[string]string) *problem {
	if len(tags) > 50 {
		return &problem{"InvalidTagCount", "", "A resource has at most 50 tags."}
	}
	seen := map[string]bool{}
	for name, value := range tags {
		switch {
		case strings.ContainsAny(name, `<>%&\?/`):
			return &problem{"InvalidTagNameCharacters", "", "The tag name '" + name + "' has reserved characters."}
		case name == "" || len(name) > 512 || len(value) > 256 || seen[strings.ToLower(name)]:
			return &problem{"InvalidTag", "", "The tag '" + name + "' is too long, or is given twice."}
		}
		seen[strings.ToLower(name)] = true
	}
	return nil
}

func checkOS(os osProfile) *problem {
	data, err := base64.StdEncoding.DecodeString(os.CustomData)
	switch {
	case err != nil || len(data) > maxCustomData:
		return invalid("customData", "Custom data must be in Base64, and at most 87380 characters long.")
	case !computerName.MatchString(os.ComputerName):
		return invalid("computerName", "The host name is not valid.")
	case slices.Contains(reservedUsers, strings.ToLower(os.AdminUsername)):
		return invalid("adminUsername", "The admin username is not allowed.")
	case len(os.Linux.SSH.PublicKeys) == 0 && !isComplex(os.AdminPassword):
		return invalid("adminPassword", "Without an SSH key, a password of 6 to 72 characters of three kinds is required.")
	}
	return nil
}

var characterKinds = []*regexp.Regexp{regexp.MustCompile(`[a-z]`), regexp.MustCompile(`[A-Z]`), regexp.MustCompile(`\d`), regexp.MustCompile(`[\W_]`)}

func isComplex(password string) bool {
	kinds := 0
	for _, kind := range characterKinds {
		if kind.MatchString(password) {
			kinds++
		}
	}
	return kinds >= 3 && len(password) >= 6 && len(password) <= 72
}

func checkNetwork(network networkProfile) *problem {
	switch {
	case len(network.Configurations) != 1 || len(network.Configurations[0].Properties.IPConfigurations) != 1:
		return invalid("networkProfile", "The sandbox takes one network interface configuration, with one IP configuration.")
	case network.APIVersion != "2020-11-01" && network.APIVersion != "2022-11-01":
		return invalid("networkApiVersion", "A network interface configuration needs a network API version.")
	}
	return checkTags(network.Configurations[0].Tags)
}
