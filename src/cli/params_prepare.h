/* czk params prepare */
#pragma once

#include "base/status.h"

status_t params_prepare(int argc, char **argv);
