module hotledger

go 1.19
