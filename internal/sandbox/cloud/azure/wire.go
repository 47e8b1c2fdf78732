package azure

// vmJSON is a virtual machine, as it is sent and as it is shown.
type vmJSON struct {
	ID         string            `json:"id,omitempty"`
	Name       string            `json:"name,omitempty"`
	Location   string            `json:"location"`
	Zones      []string          `json:"zones,omitempty"`
	Tags       map[string]string `json:"tags,omitempty"`
	Properties vmProperties      `json:"properties"`
}

type vmProperties struct {
	VMID              string        `json:"vmId,omitempty"`
	ProvisioningState string        `json:"provisioningState,omitempty"`
	InstanceView      *instanceView `json:"instanceView,omitempty"`
	Hardware          struct {
		Size string `json:"vmSize"`
	} `json:"hardwareProfile,omitzero"`
	Storage struct {
		Image  reference `json:"imageReference"`
		OSDisk osDisk    `json:"osDisk"`
	} `json:"storageProfile,omitzero"`
	OS      osProfile      `json:"osProfile,omitzero"`
	Network networkProfile `json:"networkProfile,omitzero"`
}

type reference struct {
	ID string `json:"id"`
}

type osDisk struct {
	Name         string `json:"name,omitempty"`
	CreateOption string `json:"createOption"`
	DeleteOption string `json:"deleteOption,omitempty"`
	SizeGB       int    `json:"diskSizeGB,omitempty"`
}

type osProfile struct {
	ComputerName  string `json:"computerName"`
	AdminUsername string `json:"adminUsername"`
	AdminPassword string `json:"adminPassword,omitempty"`
	CustomData    string `json:"customData,omitempty"`
	Linux         struct {
		SSH struct {
			PublicKeys []struct {
				KeyData string `json:"keyData"`
			} `json:"publicKeys"`
		} `json:"ssh"`
	} `json:"linuxConfiguration,omitzero"`
}

type networkProfile struct {
	APIVersion     string             `json:"networkApiVersion,omitempty"`
	Configurations []nicConfiguration `json:"networkInterfaceConfigurations,omitempty"`
	Interfaces     []reference        `json:"networkInterfaces,omitempty"`
}

type nicConfiguration struct {
	Name       string            `json:"name"`
	Tags       map[string]string `json:"tags,omitempty"`
	Properties struct {
		DeleteOption     string            `json:"deleteOption,omitempty"`
		IPConfigurations []ipConfiguration `json:"ipConfigurations"`
	} `json:"properties"`
}

type ipConfiguration struct {
	Name       string `json:"name"`
	Properties struct {
		Subnet    reference `json:"subnet"`
		Primary   bool      `json:"primary,omitempty"`
		PrivateIP string    `json:"privateIPAddress,omitempty"`
	} `json:"properties"`
}

type instanceView struct {
	Statuses []status `json:"statuses"`
}

type status struct {
	Code    string `json:"code"`
	Level   string `json:"level"`
	Message string `json:"message,omitempty"`
}

// partJSON is a disk or a network interface.
type partJSON struct {
	ID         string            `json:"id"`
	Name       string            `json:"name"`
	Location   string            `json:"location"`
	Tags       map[string]string `json:"tags,omitempty"`
	ManagedBy  string            `json:"managedBy,omitempty"`
	Properties struct {
		VirtualMachine   *reference        `json:"virtualMachine,omitempty"`
		IPConfigurations []ipConfiguration `json:"ipConfigurations,omitempty"`
	} `json:"properties"`
}
