#include "app/formats/time_cell.h"

#include "base/clock.h"
#include "support/support.h"

namespace corral::formats {
namespace {

std::string time_alone(std::string_view cell) {
  const TimeReadings readings = read_time_cell(cell);
  DateOrder order;
  order.learn(readings, cell);
  const auto time_ms = order.time_ms(readings);
  return time_ms ? iso_time(*time_ms) : "ambiguous";
}

TEST(TimeCell, ProgramsAndSpreadsheetsWriteOneTimeInManyWays) {
  for (const char* cell : {"1715612400",
                           "1715612400.25",
                           "1715612400,25",
                           "1715612400250",
                           "1715612400250000",
                           "1715612400250000000",
                           "45425.625",
                           "2024-05-13T15:00:00Z",
                           "2024-05-13T17:00:00.5+02:00",
                           "2024-05-13 15:00",
                           "2024-05-13 15:00:00 UTC",
                           "2024-05-13 08:00:00-07",
                           "2024/05/13 15:00:00",
                           "5/13/2024 3:00 PM",
                           "5/13/24 15:00",
                           "5/13/2024, 3:00:00\u202FPM",
                           "13/05/2024 15:00",
                           "13.05.2024 15:00",
                           "13-May-24 15:00",
                           "May 13, 2024 3:00 pm",
                           "Mon, 13 May 2024 15:00:00 GMT"}) {
    EXPECT_EQ(time_alone(cell), "2024-05-13T15:00:00+00:00") << cell;
  }
  for (const char* cell : {"2024-05-05", "20240505", "45417", "05/05/2024", "5 May 2024"}) {
    EXPECT_EQ(time_alone(cell), "2024-05-05T00:00:00+00:00") << cell;
  }
}

TEST(TimeCell, NoReadingIsPickedSilently) {
  for (const char* cell : {"03/04/2024", "3-4-2024 10:00", "13/05/24"}) {
    EXPECT_EQ(time_alone(cell), "ambiguous") << cell;
  }
  for (const char* cell :
       {"soon", "2024-02-30", "13/13/2024", "2024-05-13 15:00 CST", "-5", "nan"}) {
    EXPECT_TRUE(test::fails_with([&] { time_alone(cell); }, "must be a date")) << cell;
  }
  EXPECT_TRUE(test::fails_with([] { time_alone("1.71561E+09"); }, "has lost digits"));
}

}  // namespace
}  // namespace corral::formats
