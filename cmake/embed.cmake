# Writes the bytes of the file FROM to the file TO, as the inside of a C initializer.
file(READ ${FROM} hex HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes ${hex})
file(WRITE ${TO} "${bytes}\n")
