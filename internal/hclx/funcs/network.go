package funcs

import (
	"errors"
	"fmt"
	"math/big"
	"net"
	"strings"

	"github.com/apparentlymart/go-cidr/cidr"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/tfdeps/tfdeps/internal/lazyregexp"
)

// addressBits is the length of the longest kind of address.
const addressBits = 8 * net.IPv6len

// ofNetwork returns a function of a prefix, such as "10.0.0.0/8", and of n whole
// numbers. If isVariadic is set, more numbers may follow.
func ofNetwork(n int, isVariadic bool, f func(*net.IPNet, []*big.Int) (cty.Value, error)) function.Function {
	number := function.Parameter{Name: "number", Type: cty.Number}
	params := []function.Parameter{{Name: "prefix", Type: cty.String}}
	for range n {
		params = append(params, number)
	}
	var rest *function.Parameter
	if isVariadic {
		rest = &number
	}
	return build(params, rest, func(args []cty.Value) (cty.Value, error) {
		network, err := parsePrefix(args[0].AsString())
		if err != nil {
			return cty.NilVal, err
		}
		var numbers []*big.Int
		for i, arg := range args[1:] {
			value := arg.AsBigFloat()
			if !value.IsInt() || value.MantExp(nil) > addressBits+1 {
				return cty.NilVal, function.NewArgErrorf(i+1, "it must be a whole number that fits in an address")
			}
			whole, _ := value.Int(nil)
			numbers = append(numbers, whole)
		}
		return f(network, numbers)
	})
}

var leadingZeros = lazyregexp.New(`\b0+(\w)`)

// parsePrefix allows leading zeros, as the real tools do and package net does not.
func parsePrefix(s string) (*net.IPNet, error) {
	_, network, err := net.ParseCIDR(leadingZeros.ReplaceAllString(s, "$1"))
	return network, err
}

// extended returns the length of a network's prefix with some more bits.
func extended(network *net.IPNet, more *big.Int) (int, error) {
	length, most := network.Mask.Size()
	if more.Sign() < 0 || more.Cmp(big.NewInt(int64(most-length))) > 0 {
		return 0, fmt.Errorf("a prefix of %d bits cannot be extended by %d", length, more)
	}
	return length + int(more.Int64()), nil
}

func cidrHost(network *net.IPNet, numbers []*big.Int) (cty.Value, error) {
	host, err := cidr.HostBig(network, numbers[0])
	return cty.StringVal(host.String()), err
}

func cidrNetmask(network *net.IPNet, _ []*big.Int) (cty.Value, error) {
	if network.IP.To4() == nil {
		return cty.NilVal, errors.New("only an IPv4 network has a netmask")
	}
	return cty.StringVal(net.IP(network.Mask).String()), nil
}

func cidrSubnet(network *net.IPNet, numbers []*big.Int) (cty.Value, error) {
	if _, err := extended(network, numbers[0]); err != nil {
		return cty.NilVal, err
	}
	subnet, err := cidr.SubnetBig(network, int(numbers[0].Int64()), numbers[1])
	if err != nil {
		return cty.NilVal, err
	}
	return cty.StringVal(subnet.String()), nil
}

// cidrSubnets lays subnets one after another, each aligned to its own size.
func cidrSubnets(network *net.IPNet, numbers []*big.Int) (cty.Value, error) {
	if len(numbers) == 0 {
		return cty.ListValEmpty(cty.String), nil
	}
	var subnets []cty.Value
	var last *net.IPNet
	for _, more := range numbers {
		length, err := extended(network, more)
		if err != nil {
			return cty.NilVal, err
		}
		if more.Sign() == 0 {
			return cty.NilVal, errors.New("each subnet must extend the prefix by at least one bit")
		}
		wrapped := false
		if last == nil {
			last = &net.IPNet{IP: network.IP, Mask: net.CIDRMask(length, 8*len(network.Mask))}
		} else {
			last, wrapped = cidr.NextSubnet(last, length)
		}
		if wrapped || !network.Contains(last.IP) {
			return cty.NilVal, fmt.Errorf("the network has no room left for a prefix of %d bits", length)
		}
		subnets = append(subnets, cty.StringVal(last.String()))
	}
	return cty.ListVal(subnets), nil
}

// cidrContains reports whether a network holds an address, or all of another network.
func cidrContains(args []cty.Value) (cty.Value, error) {
	outer, err := parsePrefix(args[0].AsString())
	if err != nil {
		return cty.NilVal, err
	}
	prefix := args[1].AsString()
	switch {
	case strings.Contains(prefix, "/"):
	case strings.Contains(prefix, ":"):
		prefix += "/128"
	default:
		prefix += "/32"
	}
	inner, err := parsePrefix(prefix)
	if err != nil {
		return cty.NilVal, err
	}
	if (outer.IP.To4() == nil) != (inner.IP.To4() == nil) {
		return cty.NilVal, errors.New("one address is IPv4 and the other IPv6")
	}
	first, last := cidr.AddressRange(inner)
	return cty.BoolVal(outer.Contains(first) && outer.Contains(last)), nil
}
