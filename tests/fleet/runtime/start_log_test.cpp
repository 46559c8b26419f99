// tests/vllm reads the output of the real vLLM.
#include "fleet/runtime/start_log.h"

#include "support/support.h"

namespace corral::runtime {
namespace {

std::string cause_in(const std::vector<std::string>& lines) {
  StartLog log;
  for (const std::string& line : lines) log.read(line);
  return log.cause();
}

TEST(StartLog, AnExceptionThatOnlyPointsFurtherUpIsPassedOver) {
  const std::string worker = "(Worker_TP1 pid=9) ERROR 01-02 03:04:05 [executor.py:99] ";
  EXPECT_EQ(cause_in({worker + "Traceback (most recent call last):",
                      worker + "  File \"loader.py\", line 1, in load",
                      worker + "torch.OutOfMemoryError: CUDA out of memory.",
                      "(EngineCore pid=8) Exception: A worker failed. See above for root cause.",
                      "(EngineCore pid=8) BrokenPipeError: [Errno 32] Broken pipe",
                      "(APIServer pid=7) RuntimeError: The engine failed. See root cause above."}),
            "torch.OutOfMemoryError: CUDA out of memory.");
}

TEST(StartLog, APointerWithNothingAboveItIsAllThatIsKnown) {
  EXPECT_EQ(cause_in({"Loading", "RuntimeError: See root cause above."}),
            "RuntimeError: See root cause above.");
}

TEST(StartLog, OfChainedExceptionsTheLastIsTheCause) {
  EXPECT_EQ(cause_in({"KeyError: 'x'", "", "During handling of the above exception:", "",
                      "\x1b[0;36m(APIServer pid=7)\x1b[0;0m ValueError: No such model.", "Bye"}),
            "ValueError: No such model.");
}

TEST(StartLog, ExceptionsThatWereSurvivedAreNotTheCause) {
  EXPECT_EQ(cause_in({"[rank0]: OSError: The disk is full.",
                      "WARNING 01-02 03:04:05 [cuda.py:1] ImportError: No flash attention.",
                      "Exception ignored in: <function Engine.__del__>",
                      "AttributeError: 'Engine' object has no attribute 'core'"}),
            "OSError: The disk is full.");
}

TEST(StartLog, AValidationErrorKeepsItsFaultButNotItsInput) {
  EXPECT_EQ(cause_in({"pydantic_core.ValidationError: 1 validation error for Cache", "block_size",
                      "  Input should be positive [type=greater_than, input_value=0]",
                      "    For further information, see the manual."}),
            "pydantic_core.ValidationError: 1 validation error for Cache block_size: Input should "
            "be positive");
}

TEST(StartLog, WithNoExceptionItIsTheLastErrorAndElseTheLastLine) {
  EXPECT_EQ(cause_in({"load: error: bad magic", "cleaning up"}), "load: error: bad magic");
  EXPECT_EQ(cause_in({"loading", "Killed", " "}), "Killed");
  EXPECT_EQ(cause_in({}), "");
}

TEST(StartLog, TheCauseIsShortAndSafeToPrint) {
  const std::string cause = cause_in({"ValueError: \x1b]0;\a\xff" + std::string(1 << 20, 'x')});
  EXPECT_TRUE(cause.starts_with("ValueError: "));
  EXPECT_LT(cause.size(), 1100U);
  EXPECT_EQ(cause.find_first_of("\x1b\a\xff"), std::string::npos);
}

}  // namespace
}  // namespace corral::runtime
