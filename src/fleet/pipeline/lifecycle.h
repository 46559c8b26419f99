// Changes of a submission's status. Each saves the submission, logs the reason, and tells the feed.
#pragma once

#include <string>

#include "domain/submission.h"
#include "store/database.h"

namespace corral::pipeline {

// One that is protected becomes kProtected in place of kDeployed. An illegal change is a kConflict.
void change_status(store::Sql& sql, Submission& submission, Status status,
                   const std::string& reason);

// Changes to pending, inactive or torndown, in place of whatever work was in progress. Does nothing
// if it has that status.
void supersede(store::Sql& sql, Submission& submission, Status status, const std::string& reason);

// Deploys a retired submission again. Unlike a redeployment, this grants no fresh test or budget.
void bring_back(store::Sql& sql, Submission submission, const std::string& reason);

// Throws kConflict for a blend through which a staged member would meet voters.
void check_members_are_released(const Submission& blend);

}  // namespace corral::pipeline
