#pragma once

#include "analysis/model/gaps.h"
